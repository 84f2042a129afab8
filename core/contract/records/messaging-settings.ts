import { z } from "zod";

export const supervisionMode = z.enum(["manual", "auto", "llm"]);
export type SupervisionMode = z.infer<typeof supervisionMode>;

export const loopGuardLimit = z.union(
  [z.int().min(1), z.literal("off")],
  "Expected a whole number above 0, or off",
);
export type LoopGuardLimit = z.infer<typeof loopGuardLimit>;

export const messagingSettings = {
  mode: supervisionMode.default("manual").describe("Who checks agents' messages."),
  loop_guard: loopGuardLimit
    .default(100)
    .describe("Messages that an agent may send in 12 hours before it is held, or off."),
};
