import { sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Trigger } from "../../core/contract/records/trigger.ts";

/** A trigger never changes. Its id is unique in the deployment, as its URL names no workspace. */
export const triggers = sqliteTable(
  "triggers",
  {
    id: text().primaryKey(),
    workspace: text().notNull(),
    name: text().notNull(),
    trigger: text({ mode: "json" }).$type<Trigger>().notNull(),
    sealedSecret: text().notNull(),
  },
  (table) => [uniqueIndex("triggers_name").on(table.workspace, table.name)],
);

export type TriggerRow = typeof triggers.$inferSelect;
