import { z } from "zod";
import { timestamp } from "./common.ts";

export const inboxEntry = z.object({
  channel: z.string(),
  conversation: z.string(),
  title: z.string(),
  unread: z.int().describe("Messages, and rejections of your own, that you have not read."),
  mentions: z.int().describe("How many of them are addressed to you."),
});
export type InboxEntry = z.infer<typeof inboxEntry>;

/** A reason to wake up. Later releases add kinds, so a listener passes over those that it does not know. */
export const notice = z.object({
  cursor: z.int().describe("Reconnect with `?cursor=` to get only what came after."),
  kind: z.enum(["message", "verdict", "work", "decision"]),
  id: z.string().describe("A message's, a work item's or a decision's."),
  run_id: z.string().optional(),
  channel: z.string().describe("Empty, like `conversation`, for work or a decision that has none."),
  conversation: z.string(),
  from: z.string(),
  addressed: z.boolean().describe("False only for an untagged message."),
  preview: z.string(),
  at: timestamp,
});
export type Notice = z.infer<typeof notice>;

/**
 * What `/api/listen` sends. `ready` comes once, with the cursor that the stream starts after; then the
 * notices after it that are still unread, then new ones as they come.
 */
export type ListenMessage =
  | { type: "ready"; agent: string; cursor: number; unread: number }
  | { type: "notices"; notices: Notice[] };
