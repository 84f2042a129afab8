import type { ErrorSpecs } from "./spec.ts";

export const gatewayErrors = {} as const satisfies ErrorSpecs;
