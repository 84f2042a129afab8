import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { ChannelRecord } from "../../core/contract/records/messaging.ts";

/** An index of channels. A deleted one keeps its row, with no record, so a late push cannot revive it. */
export const channelIndex = sqliteTable(
  "channels",
  {
    workspace: text().notNull(),
    key: text().notNull(),
    version: integer().notNull(),
    channel: text({ mode: "json" }).$type<ChannelRecord>(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.key] })],
);
