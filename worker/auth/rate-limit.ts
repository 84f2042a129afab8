import { LRUCache } from "lru-cache";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { limits } from "../../core/contract/limits.ts";
import type { Context } from "../context.ts";
import { Snapshot } from "../snapshot.ts";
import { settingsOf } from "../workspace/settings.ts";

/** Token buckets. They are per isolate, so no request waits for a counter. */
const buckets = new LRUCache<string, { tokens: number; at: number }>({ max: 50_000 });

/** Takes a token from a bucket that holds `size` and fills up in `periodMs`. */
function take(key: string, size: number, periodMs: number): boolean {
  const now = Date.now();
  const last = buckets.get(key) ?? { tokens: size, at: now };
  const tokens = Math.min(size, last.tokens + (Math.max(0, now - last.at) * size) / periodMs);
  if (tokens >= 1) buckets.set(key, { tokens: tokens - 1, at: now });
  return tokens >= 1;
}

export async function enforceRateLimit({ env, workspace, principal }: Context): Promise<void> {
  const { rate_limit: rate } = await settingsOf(new Snapshot(env, workspace));
  if (rate === "off" || take(`${workspace}/${principal.id}`, rate, 1000)) return;
  const message = `This credential is past the limit rate_limit of ${rate} requests a second.`;
  throw new SwitchboardError("rate_limited", message, { details: { limit: "rate_limit", maximum: rate } });
}

/** For the steps of signing in, which come before any credential. Without an address, all share one bucket. */
export function limitVisitor(request: Request): void {
  const maximum = limits.sign_in_requests_per_minute;
  if (take(`/${request.headers.get("cf-connecting-ip") ?? ""}`, maximum, 60_000)) return;
  const message = `This address is past the limit sign_in_requests_per_minute of ${maximum}.`;
  throw new SwitchboardError("rate_limited", message, {
    details: { limit: "sign_in_requests_per_minute", maximum },
  });
}
