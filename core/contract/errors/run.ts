import type { ErrorSpecs } from "./spec.ts";

export const runErrors = {} as const satisfies ErrorSpecs;
