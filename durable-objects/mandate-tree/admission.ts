import { eq } from "drizzle-orm";
import { enforceLimit } from "../../core/contract/enforce-limit.ts";
import { type Failure, SwitchboardError, hasCode } from "../../core/contract/errors/index.ts";
import type { CallEnd, LogEntry } from "../../core/contract/records/log-entry.ts";
import type { Gate } from "../../core/contract/records/mandate.ts";
import { approvalRequired } from "../../core/mandates/approval-errors.ts";
import { type Ask, type StoredRequest, use, viewRequest } from "../../core/mandates/approval.ts";
import { isInterpreter } from "../../core/mandates/command-call.ts";
import { type StoredMandate, findLapse } from "../../core/mandates/status.ts";
import { type Restrictions, judgeCall } from "../../core/mandates/tool-access.ts";
import type { Tx } from "../kernel/transaction.ts";
import { addRequest } from "./approvals.ts";
import { lineageOf, loadMandate } from "./mandate-store.ts";
import { findCovering, findLastAsked, updateRequest } from "./request-store.ts";
import { localCalls } from "./tables.ts";

/** A call, with all that the Worker read from the snapshot for it. */
export interface Admission {
  mandateUid: string;
  /** What the audit keeps: redacted, and capped in size. */
  entry: Partial<LogEntry> & { action: "tool_call" | "command_run"; toolName: string; argumentsHash: string };
  /** The names that patterns are tried against. */
  names: string[];
  arguments: Record<string, unknown>;
  /** Whole and redacted, for a person to see. Empty when `shownBytes` is past what may be asked about. */
  shown: Record<string, unknown>;
  shownBytes: number;
  guardrails: Restrictions[];
  profileRevision: string;
  approvalTtlMs: number;
  isLocal: boolean;
  /** The caller has refused the call; only a lapsed mandate is a better reason. */
  refusal?: Failure;
  /** Why the call could not be made even if permitted. No person is asked about such a call. */
  obstacle?: Failure;
}

export interface Admitted {
  callId: string;
  approvalRequestId?: string;
}

type Outcome = { error?: SwitchboardError; request?: StoredRequest };

function passGate(tx: Tx, mandate: StoredMandate, admission: Admission, gate: Gate): Outcome {
  const { entry, shown, profileRevision } = admission;
  const { toolName, argumentsHash } = entry;
  const ask: Ask = { kind: "tool_call", toolName, arguments: shown, argumentsHash, profileRevision, gate };
  const covering = findCovering(tx, mandate.mandateUid, ask);
  if (covering?.status === "approved") {
    const used = use(covering, tx.now);
    if (used !== covering) updateRequest(tx, used, "approval.used");
    return { request: used };
  }
  if (covering) return { request: covering, error: approvalRequired(viewRequest(covering, tx.now)) };
  try {
    enforceLimit("approval_arguments_bytes", admission.shownBytes, "What a person would have to read");
    const earlier = findLastAsked(tx, mandate.mandateUid, ask);
    const until = Math.min(tx.now + admission.approvalTtlMs, Date.parse(mandate.expiresAt));
    const request = addRequest(tx, mandate, ask, until);
    return { request, error: approvalRequired(viewRequest(request, tx.now), earlier) };
  } catch (error) {
    if (hasCode(error, "too_large", "limit_exceeded")) return { error };
    throw error;
  }
}

function denied(mandate: StoredMandate, toolName: string, reason: string): SwitchboardError {
  return new SwitchboardError("denied", `The mandate ${mandate.id} does not permit ${toolName}: ${reason}.`, {
    nextActions: [
      "Do not work around this. If the task needs it, ask a person with the tool mandate_request.",
    ],
    details: { mandateId: mandate.id },
  });
}

function check(tx: Tx, mandate: StoredMandate, admission: Admission): Outcome {
  const { entry, guardrails, refusal, obstacle } = admission;
  const policies = lineageOf(tx, mandate);
  const lapse = findLapse(policies, tx.now);
  if (lapse) return { error: lapse };
  if (refusal) return { error: SwitchboardError.from(refusal) };
  if (entry.command !== undefined && isInterpreter(entry.command)) {
    return { error: denied(mandate, entry.toolName, "a shell or interpreter is never run") };
  }
  const verdict = judgeCall({ policies, guardrails }, admission.names, admission.arguments);
  if (verdict.outcome === "denied") return { error: denied(mandate, entry.toolName, verdict.reason) };
  if (obstacle) return { error: SwitchboardError.from(obstacle) };
  return verdict.outcome === "gated" ? passGate(tx, mandate, admission, verdict.gate) : {};
}

/** Decides on a call, uses up its approval and audits the answer, all in one transaction. */
export function admit(tx: Tx, admission: Admission): Admitted | SwitchboardError {
  const mandate = loadMandate(tx, tx.actor, admission.mandateUid);
  const { id: mandateId, mandateUid, repoPath, worktreePath, branch } = mandate;
  const { error, request } = check(tx, mandate, admission);
  const payload: Partial<LogEntry> = {
    ...admission.entry,
    mandateId,
    mandateUid,
    repoPath,
    worktreePath,
    branch,
    approvalRequestId: request?.id,
    approvalGateId: request?.approvalGateId,
    approvalGatePattern: request?.approvalGatePattern,
    ...(error && { status: "error", code: error.code, error: error.message }),
  };
  const { seq } = tx.record({ type: error ? "call.refused" : "call.admitted", subject: mandateUid, payload });
  if (error) return error;
  const callId = callIdOf(tx.objectId, seq);
  if (admission.isLocal) tx.db.insert(localCalls).values({ id: callId, mandateUid }).run();
  return { callId, approvalRequestId: request?.id };
}

/** A call is named after the event that admitted it. */
export function callIdOf(chain: string, seq: number): string {
  return `c${chain.slice(1)}.${seq}`;
}

export function recordEnd(tx: Tx, callId: string, end: CallEnd): void {
  tx.record({ type: "call.ended", subject: callId, payload: end });
}

/** The end of a local call can be reported once, by a token that reaches its mandate, even a closed one. */
export function recordLocalEnd(tx: Tx, callId: string, end: CallEnd): void {
  const open = tx.db.delete(localCalls).where(eq(localCalls.id, callId)).returning().get();
  if (!open) throw new SwitchboardError("call_not_found", `No open local call has the id ${callId}.`);
  loadMandate(tx, tx.actor, open.mandateUid);
  recordEnd(tx, callId, end);
}
