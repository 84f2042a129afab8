import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** Which mandate last claimed an id in a checkout. Trees cannot see each other, so D1 settles that. */
export const mandateNames = sqliteTable(
  "mandate_names",
  {
    workspace: text().notNull(),
    repo: text().notNull(),
    checkout: text().notNull(),
    id: text().notNull(),
    uid: text().notNull(),
    /** Until then its holder may be about to become active, although its tree does not say so yet. */
    reservedUntil: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.repo, table.checkout, table.id] })],
);

/** How many audit events matched a filter of the log, up to a cursor. Any row may be dropped. */
export const logTotals = sqliteTable(
  "log_totals",
  {
    workspace: text().notNull(),
    filter: text().notNull(),
    through: integer().notNull(),
    total: integer().notNull(),
    oldest: integer(),
    newest: integer(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.filter] })],
);
