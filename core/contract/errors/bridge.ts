import type { ErrorSpecs } from "./spec.ts";

export const bridgeErrors = {} as const satisfies ErrorSpecs;
