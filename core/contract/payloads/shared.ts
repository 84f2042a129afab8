import { z } from "zod";
import { timestamp } from "../records/common.ts";

export const commandSpec = z.object({ command: z.string(), args: z.array(z.string()) });
export type CommandSpec = z.infer<typeof commandSpec>;

export const strings = z.array(z.string());
export const count = z.int().min(0);

export const resourceUrl = z.string().describe("The URL of the resource in the control plane.");

export const childrenByParent = z.record(z.string(), strings).describe("Child ids by their parent's id.");

/** How a report and an escalation both begin. */
export const reportHead = {
  path: resourceUrl,
  auditLogPath: resourceUrl,
  repoPath: z.string().nullable(),
  selectedMandateId: z.string(),
  selectedMandateUid: z.string().nullable(),
  rootMandateId: z.string(),
  rootMandateUid: z.string().nullable(),
  generatedAt: timestamp,
};

export const ofMandate = { mandateId: z.string(), mandateUid: z.string().nullable() };
