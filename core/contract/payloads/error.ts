import { z } from "zod";
import { jsonObject } from "../records/common.ts";
import { strings } from "./shared.ts";

export const errorPayload = z.object({
  schemaVersion: z.literal("switchboard.error.v1"),
  ok: z.literal(false),
  code: z.string().describe("Stable. Later releases may add codes."),
  message: z.string(),
  nextActions: strings,
  details: jsonObject.optional(),
});
