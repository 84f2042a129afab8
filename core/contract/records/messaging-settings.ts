import { z } from "zod";

export const messagingSettings = {
  mode: z.enum(["manual", "auto", "llm"]).default("manual").describe("Who checks agents' messages."),
  loop_guard: z
    .union([z.int().min(1), z.literal("off")])
    .default(100)
    .describe("Messages that an agent may send in 12 hours before it is held, or off."),
};
