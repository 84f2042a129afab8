import { sqliteTable, text } from "drizzle-orm/sqlite-core";

/** Sign-ins at an upstream, from their start until they expire. */
export const connectionAttempts = sqliteTable("connection_attempts", {
  /** The digest of the OAuth `state`, so that nothing stored can be played back. */
  id: text().primaryKey(),
  workspace: text().notNull(),
  repo: text().notNull(),
  profile: text().notNull(),
  secretRef: text().notNull(),
  /** The client, verifier and discovery results, encrypted. Null once the answer has come. */
  flow: text(),
  status: text({ enum: ["pending", "connected", "failed"] }).notNull(),
  problem: text(),
  expiresAt: text().notNull(),
});
