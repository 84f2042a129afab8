import { z } from "zod";
import { actor, jsonObject, timestamp } from "./common.ts";

/** One link of an object's hash chain. */
const auditEvent = z.object({
  v: z.literal(1),
  chain: z.string().describe("The object that recorded it, or `workspace`."),
  seq: z.int(),
  at: timestamp,
  type: z.string().describe("`noun.verb`, such as `mandate.created`."),
  actor,
  subject: z.string().describe("The id of what it happened to."),
  digest: z.string().describe("SHA-256 of the payload's JSON text."),
  prev: z.string(),
  hash: z.string(),
  payload: jsonObject.nullable().describe("Null once the content has been erased."),
});

/** An event with its place in the workspace's audit copy, which is also its cursor in the feed. */
export const feedEvent = auditEvent.extend({ cursor: z.int() });
export type FeedEvent = z.infer<typeof feedEvent>;

/** What `/api/feed` sends. `ready` comes once, with the cursor that the stream starts after. */
export type FeedMessage = { type: "ready"; cursor: number } | { type: "events"; events: FeedEvent[] };

export const chainVerdict = z.object({
  chain: z.string(),
  events: z.int(),
  trimmed: z.int().optional().describe("How many earlier events are gone, behind a checkpoint."),
  ok: z.boolean(),
  problem: z.string().optional(),
});
export type ChainVerdict = z.infer<typeof chainVerdict>;
