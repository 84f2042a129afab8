import { z } from "zod";
import { feedEvent } from "./audit.ts";
import { jsonObject, timestamp } from "./common.ts";

export const exportVersion = "switchboard.audit-export.v1";

export const exportLine = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("start"),
    schemaVersion: z.literal(exportVersion),
    workspace: z.string(),
    exported_at: timestamp,
    filters: jsonObject,
    whole_chains: z.boolean().describe("False if a filter other than `chain` picked the events."),
  }),
  z.object({ kind: z.literal("event"), ...feedEvent.shape }),
  z
    .object({ kind: z.literal("head"), chain: z.string(), seq: z.int(), hash: z.string() })
    .describe("Ends a whole chain, with the last event that its object holds."),
  z
    .object({
      kind: z.literal("seal"),
      from: z.string().nullable(),
      to: z.string().nullable(),
      signature: z.string(),
    })
    .describe("Signs the lines since the seal before, whose `to` is its `from`. The last has no `to`."),
]);
export type ExportLine = z.infer<typeof exportLine>;
export type Seal = Extract<ExportLine, { kind: "seal" }>;
