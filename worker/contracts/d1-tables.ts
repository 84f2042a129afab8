import { primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { JsonSchema } from "../../core/contract/records/json-schema.ts";

/** A workspace's own contracts, by lower-case name. The built-in one is not stored. */
export const contracts = sqliteTable(
  "contracts",
  {
    workspace: text().notNull(),
    name: text().notNull(),
    schema: text({ mode: "json" }).$type<JsonSchema>().notNull(),
    updatedAt: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.name] })],
);
