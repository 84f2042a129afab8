import { index, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Scope } from "../../core/contract/principal.ts";

/** Terminals that ask for a key. One belongs to no workspace until a person answers it. */
export const logins = sqliteTable(
  "logins",
  {
    /** Of the secret that only the terminal holds. The code alone never yields the key. */
    digest: text().primaryKey(),
    code: text().notNull().unique(),
    machine: text().notNull(),
    address: text(),
    scopes: text({ mode: "json" }).$type<Scope[]>().notNull(),
    /** The only one that may answer, if the terminal named one; afterwards, the one that did. */
    workspace: text(),
    status: text().$type<"waiting" | "approved" | "denied">().notNull(),
    keyId: text(),
    expiresAt: text().notNull(),
  },
  (table) => [index("logins_expiry").on(table.expiresAt)],
);
