import { sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Freeze } from "../../core/contract/records/brakes.ts";

/** A row for each workspace that is frozen. */
export const freezes = sqliteTable("freezes", {
  workspace: text().primaryKey(),
  freeze: text({ mode: "json" }).$type<Freeze>().notNull(),
});
