import type { ErrorSpecs } from "./spec.ts";

export const cliErrors = {} as const satisfies ErrorSpecs;
