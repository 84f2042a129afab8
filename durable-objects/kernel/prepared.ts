import { type SQL, sql } from "drizzle-orm";
import type { Db } from "./transaction.ts";

/** A value that is given when a prepared statement runs. It is bound as it is, so it cannot be JSON or a boolean. */
export function given(name: string): SQL {
  return sql`${sql.placeholder(name)}`;
}

/** Builds a statement once for each object. On a hot path, building its SQL costs more than running it. */
export function prepared<Statement>(build: (db: Db) => Statement): (db: Db) => Statement {
  const built = new WeakMap<Db, Statement>();
  return (db) => {
    const statement = built.get(db) ?? build(db);
    built.set(db, statement);
    return statement;
  };
}
