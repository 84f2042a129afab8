import { z } from "zod";
import { strings } from "./shared.ts";

export const runPayload = z.object({
  schemaVersion: z.literal("switchboard.run.v1"),
  ok: z.boolean().describe("Whether the exit code is 0."),
  mandateId: z.string(),
  command: z.string(),
  args: strings,
  cwd: z.string(),
  envKeys: strings.describe("The variables that the mandate's profiles supplied."),
  exitCode: z.int().describe("128 plus the signal's number, if one ended the command."),
  durationMs: z.number(),
  stdout: z.string(),
  stderr: z.string(),
  truncated: z.boolean().describe("Whether either stream was cut short."),
  note: z.string(),
});
export type RunPayload = z.infer<typeof runPayload>;
