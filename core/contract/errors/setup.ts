import type { ErrorSpecs } from "./spec.ts";

export const setupErrors = {} as const satisfies ErrorSpecs;
