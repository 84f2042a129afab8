import { and, eq, lte, min, sql } from "drizzle-orm";
import { prepared } from "./prepared.ts";
import { timers } from "./tables.ts";
import type { Db } from "./transaction.ts";

const slot = sql.placeholder;

const putTimer = prepared((db) =>
  db
    .insert(timers)
    .values({ kind: slot("kind"), key: slot("key"), dueAt: slot("dueAt") })
    .onConflictDoUpdate({ target: [timers.kind, timers.key], set: { dueAt: sql`excluded.due_at` } })
    .prepare(),
);

const deleteTimer = prepared((db) =>
  db
    .delete(timers)
    .where(and(eq(timers.kind, slot("kind")), eq(timers.key, slot("key"))))
    .prepare(),
);

const selectFirstDue = prepared((db) =>
  db
    .select({ at: min(timers.dueAt) })
    .from(timers)
    .prepare(),
);

export class TimerTable {
  /** Never later than the first timer; it may be earlier, which costs only a look at the table. */
  dueAt = Infinity;
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
    this.refresh();
  }

  set(kind: string, key: string, dueAt: number): void {
    putTimer(this.#db).run({ kind, key, dueAt });
    this.dueAt = Math.min(this.dueAt, dueAt);
  }

  clear(kind: string, key: string): void {
    deleteTimer(this.#db).run({ kind, key });
  }

  firstDue(now: number): typeof timers.$inferSelect | undefined {
    return this.#db.select().from(timers).where(lte(timers.dueAt, now)).orderBy(timers.dueAt).limit(1).get();
  }

  refresh(): void {
    this.dueAt = selectFirstDue(this.#db).get()?.at ?? Infinity;
  }
}
