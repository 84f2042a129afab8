import { type SQL, and, eq, lte, min } from "drizzle-orm";
import { timers } from "./tables.ts";
import type { Db } from "./transaction.ts";

function isTimer(kind: string, key: string): SQL | undefined {
  return and(eq(timers.kind, kind), eq(timers.key, key));
}

export class TimerTable {
  /** Never later than the first timer; it may be earlier, which costs only a look at the table. */
  dueAt = Infinity;
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
    this.refresh();
  }

  set(kind: string, key: string, dueAt: number): void {
    const target = [timers.kind, timers.key];
    this.#db.insert(timers).values({ kind, key, dueAt }).onConflictDoUpdate({ target, set: { dueAt } }).run();
    this.dueAt = Math.min(this.dueAt, dueAt);
  }

  clear(kind: string, key: string): void {
    this.#db.delete(timers).where(isTimer(kind, key)).run();
  }

  firstDue(now: number): typeof timers.$inferSelect | undefined {
    return this.#db.select().from(timers).where(lte(timers.dueAt, now)).orderBy(timers.dueAt).limit(1).get();
  }

  refresh(): void {
    this.dueAt =
      this.#db
        .select({ at: min(timers.dueAt) })
        .from(timers)
        .get()?.at ?? Infinity;
  }
}
