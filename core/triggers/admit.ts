import { limits } from "../contract/limits.ts";
import type { Trigger, TriggerUsage } from "../contract/records/trigger.ts";

/** The caps count a sliding day, so midnight does not hand a failing fix a fresh allowance. */
export const capWindowMs = 24 * 3_600_000;

export type Brakes = Pick<Trigger, "concurrency" | "max_runs_per_day" | "max_cost_usd_per_day">;

export interface Admission {
  verdict: "start" | "queue" | "replace" | "skipped" | "capped";
  reason: string | null;
}

export function reachedCap(brakes: Brakes, { runs, cost_usd }: TriggerUsage): string | undefined {
  const { max_runs_per_day: maxRuns, max_cost_usd_per_day: maxCost = Infinity } = brakes;
  if (runs >= maxRuns) return `The runs of the last 24 hours have reached max_runs_per_day, ${maxRuns}.`;
  if (cost_usd < maxCost) return undefined;
  return `Runs reported ${cost_usd} USD in the last 24 hours, and max_cost_usd_per_day is ${maxCost}.`;
}

/** `rival` is the run, or the delivery, that holds the concurrency key. A capped delivery replaces nothing. */
export function admit(brakes: Brakes, usage: TriggerUsage, rival: string | undefined): Admission {
  const cap = reachedCap(brakes, usage);
  if (cap) return { verdict: "capped", reason: cap };
  const mode = brakes.concurrency?.mode;
  if (!rival || !mode) return { verdict: "start", reason: null };
  const reason = `${rival} holds the same concurrency key.`;
  if (mode === "queue" && usage.queued >= limits.queued_deliveries) {
    return { verdict: "skipped", reason: `The queue is at the limit queued_deliveries of ${usage.queued}.` };
  }
  return { verdict: mode === "skip" ? "skipped" : mode, reason };
}
