import { LRUCache } from "lru-cache";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Context } from "../context.ts";
import { Snapshot } from "../snapshot.ts";
import { settingsOf } from "../workspace/settings.ts";

/** Token buckets that hold one second's worth. They are per isolate, so no request waits for a counter. */
const buckets = new LRUCache<string, { tokens: number; at: number }>({ max: 50_000 });

export async function enforceRateLimit({ env, workspace, principal }: Context): Promise<void> {
  const { rate_limit: rate } = await settingsOf(new Snapshot(env, workspace));
  if (rate === "off") return;
  const key = `${workspace}/${principal.id}`;
  const now = Date.now();
  const last = buckets.get(key) ?? { tokens: rate, at: now };
  const tokens = Math.min(rate, last.tokens + (Math.max(0, now - last.at) * rate) / 1000);
  if (tokens < 1) {
    const message = `This credential is past the limit rate_limit of ${rate} requests a second.`;
    throw new SwitchboardError("rate_limited", message, { details: { limit: "rate_limit", maximum: rate } });
  }
  buckets.set(key, { tokens: tokens - 1, at: now });
}
