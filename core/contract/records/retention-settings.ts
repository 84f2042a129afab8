import { z } from "zod";

const age = z
  .string("Expected a number of days, such as 90d, or off")
  .regex(/^(?:[1-9]\d{0,4}d|off)$/, "Expected a number of days, such as 90d, or off")
  .default("off");

export const retentionSettings = {
  audit_retention: age.describe(
    "How long audit events, calls included, and ended sessions are kept; or off.",
  ),
  message_retention: age.describe("How long messages that all have read are kept, or off."),
  run_retention: age.describe("How long a run is kept after it has ended, or off."),
  mandate_retention: age.describe("How long a tree of mandates is kept after the last has ended, or off."),
  storage_limit_mb: z
    .int("Expected a whole number of megabytes")
    .min(1)
    .default(10_000)
    .describe("The size that D1, and each object, must stay under."),
  storage_guard: z
    .enum(["freeze", "trim", "off"])
    .default("freeze")
    .describe(
      "What happens at 90% of that: the workspace is frozen, its oldest history is trimmed, or nothing.",
    ),
};
