import { eq, lte, min, sql } from "drizzle-orm";
import { backOffMs, within } from "./deadline.ts";
import type { Env } from "./env.ts";
import { Held } from "./hold.ts";
import { logError } from "./log-error.ts";
import { prepared } from "./prepared.ts";
import { outbox } from "./tables.ts";
import type { Db, Delivery } from "./transaction.ts";

export type OutboxRow = typeof outbox.$inferSelect;

const batchSize = 100;
const pushTimeoutMs = 10_000;
/** Held rows all come due at the next multiple of this, so they leave together and in order. */
const heldMs = 30_000;

type Outcome = "delivered" | "held" | "failed";

const slot = sql.placeholder;

const insertRow = prepared((db) =>
  db
    .insert(outbox)
    .values({ kind: slot("kind"), payload: slot("payload"), dueAt: slot("dueAt") })
    .returning({ id: outbox.id })
    .prepare(),
);

const selectDue = prepared((db) =>
  db
    .select()
    .from(outbox)
    .where(lte(outbox.dueAt, slot("by")))
    .limit(batchSize)
    .prepare(),
);

const selectFirstDue = prepared((db) =>
  db
    .select({ at: min(outbox.dueAt) })
    .from(outbox)
    .prepare(),
);

const deleteRows = prepared((db) =>
  db
    .delete(outbox)
    .where(sql`id in (select value from json_each(${slot("ids")}))`)
    .prepare(),
);

export class Outbox {
  readonly #db: Db;
  readonly #env: Env;
  readonly #workspace: string;
  readonly #deliveries: Delivery<unknown>[];
  /** Row ids are reused, so a row must never be in two pushes, each of which would delete it. */
  readonly #inFlight = new Map<number, Promise<void>>();
  /**
   * These wait for the alarm to delete them. Deleting at once would hold the command's answer for a second
   * commit, and a crash before then only delivers them again.
   */
  #delivered: number[] = [];

  constructor(db: Db, env: Env, workspace: string, deliveries: Delivery<unknown>[]) {
    this.#db = db;
    this.#env = env;
    this.#workspace = workspace;
    this.#deliveries = deliveries;
  }

  add(kind: string, payload: unknown, dueAt: number): OutboxRow {
    if (!this.#deliveries.some((known) => known.kind === kind)) throw new Error(`Unlisted delivery: ${kind}`);
    const { id } = insertRow(this.#db).get({ kind, payload, dueAt });
    return { id, kind, payload, attempts: 0, dueAt };
  }

  nextDueAt(): number {
    this.#sweep();
    return selectFirstDue(this.#db).get()?.at ?? Infinity;
  }

  /** Never rejects: rows that fail stay, with a later due time. */
  async push(rows: OutboxRow[]): Promise<void> {
    const idle = rows.filter((row) => !this.#inFlight.has(row.id));
    for (const delivery of this.#deliveries) {
      const ofKind = idle.filter((row) => row.kind === delivery.kind);
      if (ofKind.length === 0) continue;
      const pushing = this.#pushInBatches(delivery, ofKind);
      for (const row of ofKind) this.#inFlight.set(row.id, pushing);
    }
    await this.#settle(rows.map((row) => row.id));
  }

  pushDue(by: number): Promise<void> {
    this.#sweep();
    return this.push(selectDue(this.#db).all({ by }));
  }

  /** Resolves when the pushes now under way have ended. */
  settled(): Promise<void> {
    return this.#settle([...this.#inFlight.keys()]);
  }

  #sweep(): void {
    if (this.#delivered.length > 0) deleteRows(this.#db).run({ ids: JSON.stringify(this.#delivered) });
    this.#delivered = [];
  }

  async #settle(ids: number[]): Promise<void> {
    await Promise.all(new Set(ids.flatMap((id) => this.#inFlight.get(id) ?? [])));
  }

  async #pushInBatches(delivery: Delivery<unknown>, rows: OutboxRow[]): Promise<void> {
    let outcome: Outcome = "delivered";
    for (let start = 0; start < rows.length; start += batchSize) {
      const batch = rows.slice(start, start + batchSize);
      if (outcome === "delivered") outcome = await this.#deliver(delivery, batch);
      const now = Date.now();
      for (const { id, attempts } of batch) {
        const retry =
          outcome === "held"
            ? { dueAt: now - (now % heldMs) + heldMs }
            : { attempts: attempts + 1, dueAt: now + backOffMs(attempts) };
        if (outcome === "delivered") this.#delivered.push(id);
        else this.#db.update(outbox).set(retry).where(eq(outbox.id, id)).run();
        this.#inFlight.delete(id);
      }
    }
  }

  async #deliver(delivery: Delivery<unknown>, rows: OutboxRow[]): Promise<Outcome> {
    try {
      const payloads = rows.map((row) => row.payload);
      await within(pushTimeoutMs, delivery.deliver(this.#env, this.#workspace, payloads));
      return "delivered";
    } catch (error) {
      if (error instanceof Held) return "held";
      logError(`outbox ${delivery.kind}`, error);
      return "failed";
    }
  }
}
