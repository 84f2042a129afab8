import { z } from "zod";

export type JsonSchema = boolean | Record<string, unknown>;

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Only the outer form; `checkSchema` judges the rest. Nested values pass through untouched. */
export const jsonSchema = z
  .union([z.record(z.string(), z.unknown()), z.boolean()], "Expected a JSON Schema: an object, true or false")
  .describe("A JSON Schema: 2020-12, or draft-07 if its `$schema` says so.");
