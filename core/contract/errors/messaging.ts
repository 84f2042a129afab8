import type { ErrorSpecs } from "./spec.ts";

export const messagingErrors = {} as const satisfies ErrorSpecs;
