import { and, eq, gt } from "drizzle-orm";
import { type ChainHead, emptyChain, findBreak } from "../../core/audit/chain.ts";
import type { ChainVerdict } from "../../core/contract/records/audit.ts";
import { auditEvents } from "../../durable-objects/kernel/d1-tables.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import type { Env } from "../../durable-objects/kernel/env.ts";
import { flushChain } from "./chain-owners.ts";

const pageSize = 250;

/** Recomputes the copy of one chain. The object's own head exposes a copy that was cut short or rewritten. */
export async function verifyChain(
  env: Env,
  workspace: string,
  chain: string,
  visit?: (event: typeof auditEvents.$inferSelect) => void,
): Promise<ChainVerdict> {
  const owned = (await flushChain(env, workspace, chain)) ?? emptyChain;
  let head: ChainHead = emptyChain;
  const broken = (problem: string): ChainVerdict => ({ chain, events: head.seq, ok: false, problem });
  // Only deleting a channel erases, and the event that says so comes after all that it erased.
  let firstErased: number | undefined;
  for (let more = true; more;) {
    const rows = await d1(env)
      .select()
      .from(auditEvents)
      .where(
        and(
          eq(auditEvents.workspace, workspace),
          eq(auditEvents.chain, chain),
          gt(auditEvents.seq, head.seq),
        ),
      )
      .orderBy(auditEvents.seq)
      .limit(pageSize);
    for (const event of rows) {
      const problem = findBreak(head, event);
      if (problem) return broken(problem);
      if (event.seq === owned.seq && event.hash !== owned.hash) {
        return broken(`Event ${event.seq} is not the one that its object holds.`);
      }
      if (event.type === "channel.deleted" && chain.startsWith("ch.")) firstErased = undefined;
      if (event.payload === null) firstErased ??= event.seq;
      head = event;
      visit?.(event);
    }
    more = rows.length === pageSize;
  }
  if (head.seq < owned.seq) return broken(`Event ${head.seq + 1} is missing.`);
  if (firstErased !== undefined)
    return broken(`The payload of event ${firstErased} was removed, and no later event erased it.`);
  return { chain, events: head.seq, ok: true };
}
