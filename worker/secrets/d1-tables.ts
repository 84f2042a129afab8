import { primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

export const secrets = sqliteTable(
  "secrets",
  {
    workspace: text().notNull(),
    ref: text().notNull(),
    ciphertext: text().notNull(),
    updatedAt: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.ref] })],
);
