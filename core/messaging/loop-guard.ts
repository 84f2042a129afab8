import type { LoopGuardLimit } from "../contract/records/messaging-settings.ts";

export const loopGuardWindowMs = 12 * 60 * 60 * 1000;

/**
 * What the guard does with one more message from an agent that has `sent` in the window. A tripped guard
 * stays so as the window empties: only a person lifts it, by resuming the agent or turning the guard off.
 */
export function guardStep(
  limit: LoopGuardLimit,
  { tripped, sent }: { tripped: boolean; sent: number },
): "pass" | "count" | "hold" {
  if (limit === "off") return "pass";
  return tripped || sent >= limit ? "hold" : "count";
}
