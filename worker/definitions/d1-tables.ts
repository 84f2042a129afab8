import { integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Actor } from "../../core/contract/records/common.ts";
import type { VersionContent } from "../../core/contract/records/harness.ts";

export const harnesses = sqliteTable(
  "harnesses",
  {
    workspace: text().notNull(),
    id: text().notNull(),
    name: text().notNull(),
    foldedName: text().notNull(),
    description: text(),
    type: text(),
    archived: integer({ mode: "boolean" }).notNull(),
    /** The highest version number ever given, so that a removed draft's number is not used again. */
    lastVersion: integer().notNull(),
    publishedVersionId: text(),
    publishedVersion: integer(),
    createdAt: text().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.workspace, table.id] }),
    uniqueIndex("harnesses_name").on(table.workspace, table.foldedName),
  ],
);

/** A row with `publishedAt` is never written again. */
export const harnessVersions = sqliteTable(
  "harness_versions",
  {
    workspace: text().notNull(),
    id: text().notNull(),
    harnessId: text().notNull(),
    version: integer().notNull(),
    changelog: text(),
    createdBy: text({ mode: "json" }).$type<Actor>().notNull(),
    createdAt: text().notNull(),
    publishedAt: text(),
    content: text({ mode: "json" }).$type<VersionContent>().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.workspace, table.id] }),
    uniqueIndex("harness_versions_number").on(table.workspace, table.harnessId, table.version),
  ],
);
