import { primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { ProfileDefinition } from "../../core/contract/records/profile.ts";

export const profiles = sqliteTable(
  "profiles",
  {
    workspace: text().notNull(),
    repo: text().notNull(),
    name: text().notNull(),
    namespace: text().notNull(),
    revision: text().notNull(),
    definition: text({ mode: "json" }).$type<ProfileDefinition>().notNull(),
    updatedAt: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.repo, table.name] })],
);
