import { z } from "zod";
import { operation } from "../operation.ts";
import { label } from "../records/common.ts";
import { reportFormat } from "../records/evidence.ts";
import { lookupPlace } from "./mandates.ts";

export const evidenceOperations = {
  report_export: operation({
    summary:
      "Exports the signed timeline of a run, or of a mandate and its descendants. Save `content` as it is; " +
      "the keys at /.well-known/switchboard-keys.json verify it.",
    input: z.strictObject({
      subject: label.describe("A run's id, or a mandate's uid or id."),
      format: reportFormat.default("json"),
      ...lookupPlace,
    }),
    output: z.object({
      subject: z.string(),
      format: reportFormat,
      file_name: z.string(),
      entries: z.int(),
      key_id: z.string(),
      trimmed: z.boolean().optional().describe("Set if the report says that retention has removed events."),
      content: z.string(),
    }),
    access: { key: ["read"], session: "viewer" },
    readOnly: true,
    route: "GET /api/reports/:subject",
  }),
};
