import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Grants } from "../../core/contract/principal.ts";

/** The deployment's signing and encryption keys, wrapped by the root key. */
export const keyring = sqliteTable("keyring", {
  version: integer().primaryKey(),
  wrapped: text().notNull(),
  /** The same seed under the next root key, while that is being rotated in. */
  wrappedNext: text(),
});

/** Keys, sessions and agents. Their tokens are signed, never stored. */
export const credentials = sqliteTable(
  "credentials",
  {
    workspace: text().notNull(),
    id: text().notNull(),
    kind: text().$type<Grants["kind"]>().notNull(),
    name: text().notNull(),
    grants: text({ mode: "json" }).$type<Grants>().notNull(),
    createdAt: text().notNull(),
    expiresAt: text(),
    revokedAt: text(),
  },
  (table) => [
    primaryKey({ columns: [table.workspace, table.id] }),
    index("credentials_name").on(table.workspace, table.kind, table.name),
  ],
);
