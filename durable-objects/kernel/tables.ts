import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

export const events = sqliteTable("events", {
  seq: integer().primaryKey(),
  v: integer().notNull(),
  at: text().notNull(),
  type: text().notNull(),
  actor: text().notNull(),
  subject: text().notNull(),
  digest: text().notNull(),
  prev: text().notNull(),
  hash: text().notNull(),
  payload: text(),
});

/** How far the audit copy has come. */
export const marks = sqliteTable("marks", {
  name: text({ enum: ["copied", "erase"] }).primaryKey(),
  seq: integer().notNull(),
});

export const outbox = sqliteTable("outbox", {
  id: integer().primaryKey(),
  kind: text().notNull(),
  payload: text({ mode: "json" }).notNull(),
  attempts: integer().notNull().default(0),
  dueAt: integer().notNull(),
});

export const timers = sqliteTable(
  "timers",
  { kind: text().notNull(), key: text().notNull(), dueAt: integer().notNull() },
  (table) => [primaryKey({ columns: [table.kind, table.key] }), index("timers_due").on(table.dueAt)],
);

export const replays = sqliteTable(
  "replays",
  {
    key: text().primaryKey(),
    inputHash: text().notNull(),
    result: text().notNull(),
    expiresAt: integer().notNull(),
  },
  (table) => [index("replays_expiry").on(table.expiresAt)],
);
