import type { ErrorSpecs } from "./spec.ts";

export const definitionErrors = {} as const satisfies ErrorSpecs;
