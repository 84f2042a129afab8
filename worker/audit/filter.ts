import { type SQL, and, eq, gte, lte, or, sql } from "drizzle-orm";
import type { ArgsOf } from "../../core/contract/operations/index.ts";
import { isoTime } from "../../core/duration.ts";
import { auditEvents as events } from "../../durable-objects/kernel/d1-tables.ts";

export type AuditFilter = Omit<ArgsOf<"audit_export">, "cursor">;

export function matches(
  workspace: string,
  { chain, subject, type, actor, since, until }: AuditFilter,
): SQL | undefined {
  return and(
    eq(events.workspace, workspace),
    chain ? eq(events.chain, chain) : undefined,
    subject ? eq(events.subject, subject) : undefined,
    type ? or(eq(events.type, type), sql`instr(${events.type}, ${`${type}.`}) = 1`) : undefined,
    actor ? sql`${actor} in (${events.actor} ->> 'id', ${events.actor} ->> 'name')` : undefined,
    since ? gte(events.at, isoTime(Date.parse(since))) : undefined,
    until ? lte(events.at, isoTime(Date.parse(until))) : undefined,
  );
}
