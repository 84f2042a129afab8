import { index, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { PersonRole } from "../../core/contract/principal.ts";
import { replayColumns } from "../../durable-objects/kernel/columns.ts";

export const workspaces = sqliteTable("workspaces", {
  name: text().primaryKey(),
  createdAt: text().notNull(),
});

export const people = sqliteTable(
  "people",
  {
    workspace: text().notNull(),
    id: text().notNull(),
    name: text().notNull(),
    role: text().$type<PersonRole>().notNull(),
    createdAt: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.id] })],
);

/** Only the settings that differ from their defaults. */
export const settingValues = sqliteTable(
  "settings",
  { workspace: text().notNull(), key: text().notNull(), value: text({ mode: "json" }).notNull() },
  (table) => [primaryKey({ columns: [table.workspace, table.key] })],
);

/** Results of changes to D1 that were made with an idempotency key. The key's digest covers the workspace. */
export const workspaceReplays = sqliteTable("replays", replayColumns, (table) => [
  index("replays_expiry").on(table.expiresAt),
]);
