import type { ErrorSpecs } from "./spec.ts";

export const schemaErrors = {} as const satisfies ErrorSpecs;
