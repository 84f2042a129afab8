import { LRUCache } from "lru-cache";
import type { Tx } from "../kernel/transaction.ts";

/**
 * Carries a client's cancellation from the isolate that received it to the one that makes the call. A mark only
 * has to last until that isolate next looks, which is far sooner than an object hibernates, so memory will do.
 */
export class Cancellations {
  readonly #marks = new LRUCache<string, number>({ max: 1000 });

  mark(tx: Tx, key: string): void {
    this.#marks.set(key, tx.now);
    tx.notify(key, { type: "cancelled" });
  }

  /** Whether the request was cancelled at or after `since`. A mark is used once. */
  take(key: string, since: number): boolean {
    const at = this.#marks.get(key);
    this.#marks.delete(key);
    return at !== undefined && at >= since;
  }
}
