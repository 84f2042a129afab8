import { sqliteTable, text } from "drizzle-orm/sqlite-core";

/** Unused links. Only a code's digest is kept, so a copy of the database signs nobody in. */
export const signInLinks = sqliteTable("sign_in_links", {
  digest: text().primaryKey(),
  workspace: text().notNull(),
  personId: text().notNull(),
  /** `root`, or a session's id. */
  madeBy: text().notNull(),
  next: text().notNull(),
  expiresAt: text().notNull(),
});
