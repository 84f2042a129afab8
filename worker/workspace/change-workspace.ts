import { and, desc, eq, lte } from "drizzle-orm";
import { type ChainHead, type EventDraft, chainEvent, emptyChain } from "../../core/audit/chain.ts";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { auditEvents } from "../../durable-objects/kernel/d1-tables.ts";
import { type D1, type D1Write, d1, writeTogether } from "../../durable-objects/kernel/d1.ts";
import { feedOf } from "../../durable-objects/kernel/env.ts";
import { logError } from "../../durable-objects/kernel/log-error.ts";
import { replayOf, replayWindowMs } from "../../durable-objects/kernel/replays.ts";
import type { Context } from "../context.ts";
import { recheckCaller } from "../objects/command.ts";
import { Snapshot } from "../snapshot.ts";
import { workspaceReplays } from "./d1-tables.ts";

export const workspaceChain = "workspace";

const attempts = 60;

/** `result` is stored for replays, so it must hold no secret and no token. */
export type Change<Value> = { result: Value } | { result: Value; event: EventDraft; writes: D1Write[] };

async function headOf(db: D1, workspace: string): Promise<ChainHead> {
  const head = await db
    .select({ seq: auditEvents.seq, hash: auditEvents.hash })
    .from(auditEvents)
    .where(and(eq(auditEvents.workspace, workspace), eq(auditEvents.chain, workspaceChain)))
    .orderBy(desc(auditEvents.seq))
    .limit(1)
    .get();
  return head ?? emptyChain;
}

async function findReplay<Value>(db: D1, { idempotency }: Context): Promise<{ value: Value } | undefined> {
  if (!idempotency) return undefined;
  const stored = await db
    .select()
    .from(workspaceReplays)
    .where(eq(workspaceReplays.key, idempotency.key))
    .get();
  return replayOf(stored, idempotency, Date.now());
}

function writesOf(
  db: D1,
  context: Context,
  head: ChainHead,
  change: Change<unknown>,
  now: number,
): D1Write[] {
  const { workspace, actor, idempotency } = context;
  const writes: D1Write[] = [];
  if ("event" in change) {
    const event = chainEvent(workspaceChain, head, { actor, ...change.event }, now);
    writes.push(db.insert(auditEvents).values({ workspace, ...event }), ...change.writes);
  }
  if (idempotency) {
    const result = JSON.stringify({ value: change.result });
    writes.push(
      db.delete(workspaceReplays).where(lte(workspaceReplays.expiresAt, now)),
      db.insert(workspaceReplays).values({ ...idempotency, result, expiresAt: now + replayWindowMs }),
    );
  }
  return writes;
}

function lostTheRace(error: unknown): boolean {
  return error instanceof Error && /UNIQUE constraint failed: (audit_events|replays)\./.test(error.message);
}

/**
 * Changes state that D1 owns: the writes, their audit event and the replay commit in one batch.
 *
 * D1 has no interactive transactions. But the event takes the next place in the workspace's chain, and only
 * one batch can. So `decide` may read and then write as if it were alone: if another change got in between,
 * its batch fails and it runs again.
 */
export async function changeWorkspace<Value>(
  context: Context,
  decide: (db: D1, now: number) => Promise<Change<Value>>,
): Promise<Value> {
  const { env, workspace, principal } = context;
  const db = d1(env);
  for (let attempt = 1; attempt <= attempts; attempt++) {
    const head = await headOf(db, workspace);
    await recheckCaller(new Snapshot(env, workspace, { reread: true }), principal);
    const replay = await findReplay<Value>(db, context);
    if (replay) return replay.value;
    try {
      const now = Date.now();
      const change = await decide(db, now);
      await writeTogether(db, writesOf(db, context, head, change, now));
      context.waitUntil(
        feedOf(env, workspace)
          .poke("event" in change ? [change.event.type] : [])
          .catch((error) => logError("feed", error)),
      );
      return change.result;
    } catch (error) {
      // A refusal may come from the very change that this request repeats.
      const repeated = error instanceof SwitchboardError && (await findReplay<Value>(db, context));
      if (repeated) return repeated.value;
      // Or from reads on either side of another change, such as a free key that is then found taken.
      const overtaken = error instanceof SwitchboardError && (await headOf(db, workspace)).seq !== head.seq;
      if (!overtaken && !lostTheRace(error)) throw error;
    }
    await scheduler.wait(Math.random() * 20 * attempt);
  }
  throw new SwitchboardError("busy");
}
