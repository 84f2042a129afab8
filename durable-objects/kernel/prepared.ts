import { type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/durable-sqlite";
import type { Db } from "./transaction.ts";

export function openDb(storage: DurableObjectStorage): Db {
  return drizzle(storage, { casing: "snake_case" });
}

/** A value that is given when a prepared statement runs. It is bound as it is, so it cannot be JSON or a boolean. */
export function given(name: string): SQL {
  return sql`${sql.placeholder(name)}`;
}

const present: Partial<{ sql: SqlStorage }> = {};
// oxlint-disable-next-line no-unsafe-type-assertion -- A statement uses nothing of the storage but `sql`.
const presentDb = openDb(present as DurableObjectStorage);

/**
 * Builds a statement once for all the objects of an isolate, as building its SQL costs more than running it and most
 * calls find their object evicted. Run it at once, as `statement(db).get(…)`: it goes to the `db` that was named last.
 */
export function prepared<Statement>(build: (db: Db) => Statement): (db: Db) => Statement {
  let statement: Statement | undefined;
  return (db) => {
    present.sql = db.$client.sql;
    return (statement ??= build(presentDb));
  };
}
