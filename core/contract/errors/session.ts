import type { ErrorSpecs } from "./spec.ts";

export const sessionErrors = {} as const satisfies ErrorSpecs;
