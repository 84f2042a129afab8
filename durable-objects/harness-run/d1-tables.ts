import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { RunStatus, RunSummary } from "../../core/contract/records/run.ts";

export const runs = sqliteTable(
  "runs",
  {
    workspace: text().notNull(),
    id: text().notNull(),
    harnessId: text().notNull(),
    status: text().$type<RunStatus>().notNull(),
    startedAt: text().notNull(),
    /** The roles with work to claim, each as `role` and as `harness/role`. It says only which runs to ask. */
    openRoles: text({ mode: "json" }).$type<string[]>().notNull(),
    hasWork: integer({ mode: "boolean" }).notNull(),
    version: integer().notNull(),
    summary: text({ mode: "json" }).$type<RunSummary>().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.workspace, table.id] }),
    index("runs_recent").on(table.workspace, table.startedAt, table.id),
    index("runs_of_harness").on(table.workspace, table.harnessId, table.startedAt, table.id),
    index("runs_with_work").on(table.workspace, table.hasWork, table.startedAt, table.id),
  ],
);

export const runSources = sqliteTable(
  "run_sources",
  { workspace: text().notNull(), nodeId: text().notNull(), runId: text().notNull() },
  (table) => [
    primaryKey({ columns: [table.workspace, table.nodeId, table.runId] }),
    index("run_sources_run").on(table.workspace, table.runId, table.nodeId),
  ],
);

/**
 * The roles of the agents that are not revoked, spelt as they were given. Triggers on `credentials` keep it, so it
 * changes with the credential whoever writes that, a restore included.
 */
export const agentRoles = sqliteTable(
  "agent_roles",
  {
    workspace: text().notNull(),
    role: text().notNull(),
    agent: text().notNull(),
    credentialId: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspace, table.role, table.agent, table.credentialId] })],
);
