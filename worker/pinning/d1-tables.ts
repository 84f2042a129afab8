import { primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Sighting } from "../../core/brakes/tool-change.ts";

/** What each profile's upstream was last seen to list: the baseline of a grant that cannot ask it. */
export const lastListings = sqliteTable(
  "last_listings",
  {
    workspace: text().notNull(),
    repo: text().notNull(),
    profile: text().notNull(),
    revision: text().notNull(),
    tools: text({ mode: "json" }).$type<Sighting[]>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.repo, table.profile] })],
);
