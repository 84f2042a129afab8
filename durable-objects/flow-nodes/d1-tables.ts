import { index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Actor } from "../../core/contract/records/common.ts";

/** The `folded` columns are for look-up and search. There is no FTS5 table, as one would block `d1 export`. */
export const flowNodes = sqliteTable(
  "flow_nodes",
  {
    workspace: text().notNull(),
    id: text().notNull(),
    /** Counts up in the workspace. */
    number: integer().notNull(),
    key: text().notNull(),
    foldedKey: text().notNull(),
    type: text().notNull(),
    title: text().notNull(),
    foldedTitle: text().notNull(),
    parentKey: text(),
    url: text(),
    runId: text(),
    createdBy: text({ mode: "json" }).$type<Actor>().notNull(),
    createdAt: text().notNull(),
    foldedBody: text().notNull(),
    body: text(),
  },
  (table) => [
    primaryKey({ columns: [table.workspace, table.id] }),
    uniqueIndex("flow_nodes_key").on(table.workspace, table.foldedKey),
    index("flow_nodes_order").on(table.workspace, table.number),
    index("flow_nodes_parent").on(table.workspace, table.parentKey, table.number),
  ],
);
