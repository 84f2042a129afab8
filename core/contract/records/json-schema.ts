import { z } from "zod";
import { jsonObject } from "./common.ts";

export type JsonSchema = boolean | Record<string, unknown>;

/** Only the outer form; `checkSchema` judges the rest. Nested values pass through untouched. */
export const jsonSchema = z
  .union([jsonObject, z.boolean()], "Expected a JSON Schema: an object, true or false")
  .describe("A JSON Schema: 2020-12, or draft-07 if its `$schema` says so.");
