import { SwitchboardError } from "./errors/index.ts";
import { type LimitName, limits } from "./limits.ts";

const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return encoder.encode(text).byteLength;
}

/** Refuses `amount` when it is past the named limit. `what` opens the sentence: "The message". */
export function enforceLimit(name: LimitName, amount: number, what: string): void {
  const limit = limits[name];
  if (amount <= limit) return;
  throw new SwitchboardError(
    name.endsWith("_bytes") ? "too_large" : "limit_exceeded",
    `${what} is past the limit ${name} of ${limit}.`,
    { details: { limit: name, maximum: limit } },
  );
}
