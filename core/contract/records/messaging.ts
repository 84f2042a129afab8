import { z } from "zod";
import { actor, timestamp } from "./common.ts";
import { supervisionMode } from "./messaging-settings.ts";

export const channelName = z
  .string()
  .trim()
  .normalize("NFC")
  .max(140)
  .overwrite((name) => name.replace(/^#/, ""))
  .refine(
    (name) => /^(?:[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}|dm:\w[\w.-]*\+\w[\w.-]*)$/iu.test(name),
    "A channel's name is 1 to 64 letters, digits, `_`, `.` or `-`, with no spaces. A DM's is `dm:back+front`.",
  );

export const conversationId = z
  .string()
  .trim()
  .max(200)
  .describe("A conversation's id, such as `cv.k3f9x2ab7c4d.1`.");

export const channel = z.object({
  id: z.string().describe("Also the name of its audit chain."),
  name: z.string(),
  kind: z.enum(["channel", "dm"]),
  members: z.array(z.string()),
  mode: supervisionMode.nullable().describe("Null when the workspace's mode applies."),
  created_at: timestamp,
});
export type ChannelRecord = z.infer<typeof channel>;

export const conversationStatus = z.enum(["open", "closed"]);

export const conversation = z.object({
  conversation: z.string().describe("Its id."),
  channel: z.string(),
  title: z.string(),
  purpose: z.string().nullable(),
  successCriteria: z.string().nullable(),
  contract: z.string().nullable(),
  status: conversationStatus,
  outcome: z.string().nullable(),
  messages: z.int().describe("How many have been delivered."),
  state_version: z.int().describe("0 until its state doc is first written."),
  created_by: z.string(),
  created_at: timestamp,
  last_message_at: timestamp.nullable(),
  closed_at: timestamp.nullable(),
});
export type Conversation = z.infer<typeof conversation>;

export const messageStatus = z.enum(["pending", "delivered", "rejected"]);

/** Why a message is held. `review` lasts while the reviewer has it, and becomes `escalated`. */
const holdRule = z.enum(["manual", "irreversible", "loop_guard", "review", "escalated"]);
export type HoldRule = z.infer<typeof holdRule>;

export const reviewVerdict = z.object({
  verdict: z.enum(["approve", "reject", "escalate"]),
  reason: z.string(),
});
export type ReviewVerdict = z.infer<typeof reviewVerdict>;

/** What a recipient sees. */
export const deliveredMessage = z.object({
  id: z.string().describe("While the message is held, also the id of its decision."),
  channel: z.string(),
  conversation: z.string(),
  seq: z.int().nullable().describe("Its place in the channel, given on delivery."),
  from: z.string(),
  from_kind: z.enum(["agent", "person", "system"]).describe("Set by Switchboard, whatever the text claims."),
  to: z.array(z.string()),
  content: z.string(),
  data: z.unknown().optional(),
  contract: z.string().optional(),
  wake: z.boolean(),
  sent_at: timestamp,
});

export type DeliveredMessage = z.infer<typeof deliveredMessage>;

/** What became of a message: for its sender and for people. */
export const messageFate = z.object({
  status: messageStatus,
  held_by: holdRule.nullable().describe("The rule that holds it, or last did."),
  reason: z.string().nullable().describe("The note of the person or reviewer who decided."),
  decided_by: actor.nullable(),
  read_by: z.array(z.string()),
  unread_by: z.array(z.string()),
});

export const message = deliveredMessage.extend({
  ...messageFate.shape,
  review: reviewVerdict.nullable(),
  schema: z.unknown().optional(),
  delivered_at: timestamp.nullable(),
});
export type Message = z.infer<typeof message>;

export const sentMessage = messageFate.extend({
  id: z.string(),
  channel: z.string(),
  conversation: z.string(),
  seq: z.int().nullable(),
  preview: z.string(),
});
export type SentMessage = z.infer<typeof sentMessage>;

/** The answer to something that an agent asked for, told to it once. */
export const verdictNotice = z.object({
  id: z.string(),
  kind: z.enum(["message", "contract_change"]),
  channel: z.string(),
  conversation: z.string(),
  status: z.enum(["approved", "rejected"]),
  reason: z.string().nullable(),
  decided_by: z.string(),
  preview: z.string(),
});
export type VerdictNotice = z.infer<typeof verdictNotice>;

export const stateVersion = z.object({
  version: z.int().describe("0 until it is first written."),
  bytes: z.int(),
  updated_by: z.string().nullable(),
  updated_at: timestamp.nullable(),
});

export const stateDoc = stateVersion.extend({ conversation: z.string(), content: z.string() });
export type StateDoc = z.infer<typeof stateDoc>;
