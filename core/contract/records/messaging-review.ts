import { z } from "zod";
import { timestamp } from "./common.ts";
import { jsonSchema } from "./json-schema.ts";
import { conversation, deliveredMessage } from "./messaging.ts";

/** A message that awaits the reviewer, with what is needed to judge it. Agents wrote all of its text. */
export const reviewItem = z.object({
  message: deliveredMessage,
  conversation: conversation.pick({ title: true, purpose: true, successCriteria: true }),
  contracts: z
    .array(z.object({ name: z.string().nullable(), schema: jsonSchema }))
    .describe("What its data was checked against. An inline schema has no name."),
  recent: z
    .array(z.object({ from: z.string(), preview: z.string() }))
    .describe("The conversation's last few delivered messages, oldest first."),
  deadline: timestamp.describe("With no verdict by then, it goes to a person."),
});
export type ReviewItem = z.infer<typeof reviewItem>;
