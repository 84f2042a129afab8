import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { PersonRole } from "../../core/contract/principal.ts";

/** Unused invitations. Only a code's digest is kept. */
export const invitations = sqliteTable("invitations", {
  digest: text().primaryKey(),
  workspace: text().notNull(),
  id: text().notNull(),
  name: text().notNull(),
  role: text().$type<PersonRole>().notNull(),
  /** `root`, or a person's id. */
  madeBy: text().notNull(),
  invitedBy: text().notNull(),
  expiresAt: text().notNull(),
});

/** Found by the authenticator's id alone, which is how a sign-in learns its workspace. */
export const passkeys = sqliteTable(
  "passkeys",
  {
    credentialId: text().primaryKey(),
    workspace: text().notNull(),
    personId: text().notNull(),
    id: text().notNull(),
    name: text().notNull(),
    host: text().notNull(),
    /** COSE, in base64url. */
    publicKey: text().notNull(),
    counter: integer().notNull(),
    createdAt: text().notNull(),
    lastUsedAt: text(),
  },
  (table) => [index("passkeys_person").on(table.workspace, table.personId)],
);

export const passkeyChallenges = sqliteTable(
  "passkey_challenges",
  {
    challenge: text().primaryKey(),
    /** The session that is adding a passkey, or `anonymous` for a sign-in. */
    holder: text().notNull(),
    expiresAt: text().notNull(),
  },
  (table) => [index("passkey_challenges_expiry").on(table.expiresAt)],
);
