import { and, eq } from "drizzle-orm";
import type { Actor } from "../../core/contract/records/common.ts";
import { reachedCap } from "../../core/triggers/admit.ts";
import type { Tx } from "../kernel/transaction.ts";
import { type Closing, cancelRun, closeMandate, launchRun } from "./effects.ts";
import type { RunReport } from "./report-run.ts";
import { type DeliveryRow, deliveries } from "./tables.ts";
import { deliveryId, findDelivery, holderOf, usageOf, viewDelivery } from "./views.ts";

const handoffStates = { completed: "completed", failed: "blocked", cancelled: "cancelled" } as const;

/** Changes a delivery, and audits it under the given verb or else its status. */
export function update(tx: Tx, n: number, set: Partial<DeliveryRow>, verb?: string): void {
  const row = tx.db.update(deliveries).set(set).where(eq(deliveries.n, n)).returning().get();
  tx.record({ type: `trigger.${verb ?? row.status}`, subject: tx.objectId, payload: viewDelivery(tx, row) });
}

function actorFor(tx: Tx, n: number): Actor {
  return { kind: "system", id: deliveryId(tx, n), name: "trigger" };
}

function close(tx: Tx, n: number, uid: string | null, state: Closing["state"], summary: string): void {
  if (uid) tx.send(closeMandate, { uid, actor: actorFor(tx, n), state, summary });
}

export function queued({ db }: Tx, key?: string): Pick<DeliveryRow, "n" | "brakes">[] {
  const waiting = and(
    eq(deliveries.status, "queued"),
    key === undefined ? undefined : eq(deliveries.key, key),
  );
  return db
    .select({ n: deliveries.n, brakes: deliveries.brakes })
    .from(deliveries)
    .where(waiting)
    .orderBy(deliveries.n)
    .all();
}

export function drop(tx: Tx, n: number, status: "skipped" | "capped" | "refused", reason: string): void {
  update(tx, n, { status, reason, plan: null, active: false, startedAt: null });
}

/** From here on the delivery counts as a run and holds its key. The outbox sees that the run is started. */
export function letThrough(tx: Tx, { n, brakes }: Pick<DeliveryRow, "n" | "brakes">): void {
  const usage = usageOf(tx);
  const cap = brakes && reachedCap(brakes, usage);
  if (cap) return drop(tx, n, "capped", cap);
  const maxCost = brakes?.max_cost_usd_per_day;
  const allowanceUsd = maxCost ? Number((maxCost - usage.cost_usd).toFixed(9)) : null;
  update(tx, n, { status: "starting", reason: null, active: true, startedAt: tx.now, allowanceUsd });
  tx.send(launchRun, { n }, "background");
}

/** Gives a free key to whoever has waited longest, or has its holder cancelled for a replacement. */
export function settle(tx: Tx, key: string | null): void {
  if (key === null) return;
  for (const next of queued(tx, key)) {
    const holder = holderOf(tx, key);
    if (!holder) {
      letThrough(tx, next);
      continue;
    }
    if (holder.runId && next.brakes?.concurrency?.mode === "replace") {
      const reason = `A newer delivery, ${deliveryId(tx, next.n)}, replaced it.`;
      tx.send(cancelRun, { runId: holder.runId, actor: actorFor(tx, next.n), reason }, "background");
    }
    return;
  }
}

export function refuseLaunch(tx: Tx, n: number, reason: string, mandateUid: string | null): void {
  const row = findDelivery(tx, n);
  if (row?.status !== "starting") return;
  drop(tx, n, "refused", reason);
  close(tx, n, mandateUid, "cancelled", `The run could not start. ${reason}`);
  settle(tx, row.key);
}

/** Reports come at least once and in any order, so the highest version wins. */
export function hear(tx: Tx, n: number, { runId, mandateUid, status, costUsd, version }: RunReport): void {
  const row = findDelivery(tx, n);
  if (!row || version <= row.runVersion) return;
  const ended = status === "completed" || status === "failed" || status === "cancelled";
  const cost = costUsd > row.costUsd && { costUsd, costAt: tx.now };
  const run = { runId, mandateUid, runStatus: status, runVersion: version, active: !ended, ...cost };
  const verb = row.status === "started" ? "run_changed" : "started";
  update(
    tx,
    n,
    { ...run, status: "started", reason: null, plan: null, startedAt: row.startedAt ?? tx.now },
    verb,
  );
  if (ended) close(tx, n, mandateUid, handoffStates[status], `Its run ${runId} has ended: ${status}.`);
  settle(tx, row.key);
}
