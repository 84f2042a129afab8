import { and, count, eq } from "drizzle-orm";
import { askAboutTool } from "../../core/brakes/tool-change.ts";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { formatId, parseId, spellId } from "../../core/contract/ids.ts";
import { limits } from "../../core/contract/limits.ts";
import type { Decision } from "../../core/contract/records/decision.ts";
import { isoTime } from "../../core/duration.ts";
import type { StoredMandate } from "../../core/mandates/status.ts";
import { type Answer, settle } from "../../core/messaging/decisions.ts";
import { indexDecision } from "../kernel/decision-index.ts";
import type { Reader, Timer, Tx } from "../kernel/transaction.ts";
import { findMandate, loadMandate, mandateTag, subtreeOf } from "./mandate-store.ts";
import { type Pin, findPin, savePin } from "./pin-store.ts";
import { toolChanges } from "./tables.ts";

type Row = typeof toolChanges.$inferSelect;

function findRow({ db }: Reader, id: string | null): Row | undefined {
  return id === null ? undefined : db.select().from(toolChanges).where(eq(toolChanges.id, id)).get();
}

/** The pending decision on what the upstream now offers, or its denial. */
export function standingDecision(reader: Reader, pin: Pin | undefined): Decision | undefined {
  const decision = findRow(reader, pin?.decisionId ?? null)?.decision;
  return decision?.status === "pending" || decision?.status === "denied" ? decision : undefined;
}

function publish(tx: Tx, row: Omit<Row, "isPending">, type: string): void {
  const { id, decision } = row;
  const set = { isPending: decision.status === "pending", decision };
  tx.db
    .insert(toolChanges)
    .values({ ...row, ...set })
    .onConflictDoUpdate({ target: toolChanges.id, set })
    .run();
  const { tool, profile, change, fields, mandate_id: mandateId } = decision.detail;
  const about = { mandateId, decisionId: id, toolName: tool, profileName: profile, change, fields };
  const { seq: version } = tx.record({
    type,
    subject: row.rootUid,
    payload: { ...about, note: decision.note },
  });
  tx.send(indexDecision, { decision, version });
  if (!set.isPending) tx.clearTimer(toolChangeExpiry.kind, id);
}

function isPendingFor(rootUid: string): ReturnType<typeof and> {
  return and(eq(toolChanges.rootUid, rootUid), eq(toolChanges.isPending, true));
}

/** Asks a person, unless one has been asked. With a full queue, a later listing or call does. */
export function askToAccept(tx: Tx, root: StoredMandate, pin: Pin): Decision | undefined {
  const { rootUid, profile, name, accepted, offered } = pin;
  const standing = standingDecision(tx, pin);
  if (standing || !offered?.shown) return standing;
  const pending = tx.db.select({ count: count() }).from(toolChanges).where(isPendingFor(rootUid)).get();
  if ((pending?.count ?? 0) >= limits.pending_approvals_per_mandate) return undefined;
  const local = spellId(crypto.getRandomValues(new Uint8Array(8)));
  const id = formatId("tc", parseId(tx.objectId)?.object ?? "", local);
  const decision = askAboutTool(id, root, { profile, before: accepted ?? undefined, after: offered }, tx.now);
  savePin(tx, { ...pin, decisionId: id });
  publish(tx, { id, rootUid, profile, name, decision }, "tool.withheld");
  tx.setTimer(toolChangeExpiry.kind, id, Date.parse(root.expiresAt));
  return decision;
}

export function withdrawToolChange(tx: Tx, id: string | null, note: string): void {
  const row = findRow(tx, id);
  if (!row?.isPending) return;
  const decision: Decision = { ...row.decision, status: "withdrawn", decided_at: isoTime(tx.now), note };
  publish(tx, { ...row, decision }, "tool.withdrawn");
}

export function withdrawToolChanges(tx: Tx, rootUid: string): void {
  const pending = tx.db.select({ id: toolChanges.id }).from(toolChanges).where(isPendingFor(rootUid));
  for (const { id } of pending.all()) withdrawToolChange(tx, id, "Its mandate was closed.");
}

/** A question lasts as long as its mandate, renewals included. */
export const toolChangeExpiry: Timer = {
  kind: "tool_change_expiry",
  fire(tx, id) {
    const end = Date.parse(findMandate(tx, findRow(tx, id)?.rootUid)?.expiresAt ?? "");
    if (end > tx.now) tx.setTimer(toolChangeExpiry.kind, id, end);
    else withdrawToolChange(tx, id, "Its mandate expired.");
  },
};

/** A decision is withdrawn when the upstream offers anything else, so a pending one is about `offered`. */
export function decideToolChange(tx: Tx, id: string, answer: Answer): Decision {
  const row = findRow(tx, id);
  if (!row) throw new SwitchboardError("decision_not_found", `No decision has the id ${id}.`);
  const decision = settle(row.decision, answer, tx.actor, tx.now);
  const pin = findPin(tx, row);
  const accepted = decision.status === "approved";
  publish(tx, { ...row, decision }, accepted ? "tool.accepted" : "tool.declined");
  if (!accepted || !pin) return decision;
  savePin(tx, { ...pin, accepted: pin.offered, offered: null, decisionId: null });
  for (const { mandateUid } of subtreeOf(tx, loadMandate(tx, tx.actor, row.rootUid)))
    tx.notify(mandateTag(mandateUid), { type: "tool.accepted" });
  return decision;
}
