import { z } from "zod";
import { label } from "./common.ts";
import { jsonSchema } from "./json-schema.ts";
import { agentName } from "./messaging-agents.ts";

export const messageContent = z.string().describe("The text, which may be Markdown.");

export const mentions = z
  .union([z.array(agentName).max(100), agentName.transform((name) => [name])])
  .default([])
  .describe("Agents to tag. They are woken, and join the channel if they are not in it.");

/** What any message may carry beside its text. */
export const messageExtras = {
  data: z.unknown().optional().describe("Structured data, as a JSON value (not as a string of JSON)."),
  schema: jsonSchema.optional().describe("A JSON Schema that `data` must fit."),
  contract: label.optional().describe("A named contract that `data` must fit, such as `dsp.v1`."),
  wake: z
    .boolean()
    .default(true)
    .describe("False stores the message and wakes nobody. Use it for thanks and acknowledgements."),
};
