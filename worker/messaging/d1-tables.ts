import { primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { LoopGuardLimit } from "../../core/contract/records/messaging-settings.ts";

/** An agent is its name. Its token may be replaced, which gives it a new credential. */
export const agents = sqliteTable(
  "agents",
  {
    workspace: text().notNull(),
    key: text().notNull(),
    credentialId: text().notNull(),
    loopGuard: text({ mode: "json" }).$type<LoopGuardLimit>(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.key] })],
);
