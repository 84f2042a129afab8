import { z } from "zod";
import { agentCapabilities } from "../principal.ts";
import { timestamp } from "./common.ts";
import { loopGuardLimit } from "./messaging-settings.ts";

/** ASCII only: an agent's name goes into client configs, and a look-alike could pass for another agent. */
export const agentName = z
  .string()
  .trim()
  .regex(
    /^@?\w[\w.-]{0,63}$/,
    "An agent's name is 1 to 64 ASCII letters, digits, `_`, `.` or `-`, and does not start with `.` or `-`.",
  )
  .overwrite((name) => name.replace(/^@/, ""));

export const agentRoles = z
  .array(z.string().trim().min(1).max(200))
  .max(100)
  .describe("The work that it may claim, each as `role` or `harness/role`.");

export const agentCan = z.array(z.enum(agentCapabilities)).max(10);

export const presence = z.object({
  online: z.boolean().describe("It is listening, or was heard from in the last five minutes."),
  listening: z.boolean().describe("A listener or a wait is connected, so a message wakes it."),
  last_seen_at: timestamp.nullable(),
  held: z.boolean().describe("Its loop guard has tripped: what it sends waits for a person."),
});

export const agent = presence.extend({
  id: z.string(),
  name: z.string(),
  roles: z.array(z.string()),
  can: z.array(z.enum(agentCapabilities)),
  loop_guard: loopGuardLimit.nullable().describe("Null when the workspace's setting applies."),
  unread: z.int(),
  created_at: timestamp,
  revoked_at: timestamp.nullable(),
});
export type Agent = z.infer<typeof agent>;
