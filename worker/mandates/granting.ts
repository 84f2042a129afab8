import { and, eq, gt, sql } from "drizzle-orm";
import { formatId, parseId } from "../../core/contract/ids.ts";
import type { ApprovalRequest, Mandate } from "../../core/contract/records/mandate.ts";
import { durationMs, isoTime } from "../../core/duration.ts";
import { approvalRequired } from "../../core/mandates/approval-errors.ts";
import { viewRequest } from "../../core/mandates/approval.ts";
import { askGrant } from "../../core/mandates/authority-request.ts";
import { type MandateDraft, checkedMandateId, draftRoot } from "../../core/mandates/grant.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { requestIndex } from "../../durable-objects/mandate-tree/d1-tables.ts";
import { type Context, type Handler, newIdPart } from "../context.ts";
import { command } from "../objects/command.ts";
import { pinAtGrant } from "../pinning/pin-at-grant.ts";
import { requireRegistered } from "../profiles/readiness.ts";
import type { Snapshot } from "../snapshot.ts";
import { settingsOf } from "../workspace/settings.ts";
import { mandateFacts, resolveMandate, treeOf } from "./lookup.ts";
import { withName } from "./names.ts";

export function withUid(mandate: Mandate): { mandate_id: string; mandate: Mandate } {
  return { mandate_id: mandate.mandateUid, mandate };
}

export async function approvalTtlMs(snapshot: Snapshot): Promise<number> {
  return durationMs((await settingsOf(snapshot)).approval_ttl);
}

/** When a key is used from inside an agent's process and the workspace wants to be asked: `ask`, and refuse. */
async function askIfAgent(
  context: Context,
  snapshot: Snapshot,
  ask: (asker: Context, reason: string, ttlMs: number) => Promise<ApprovalRequest>,
): Promise<void> {
  const { kind, via } = context.actor;
  if (kind !== "key" || !via || (await settingsOf(snapshot)).agent_grants !== "ask") return;
  const asker = { ...context, idempotency: undefined };
  throw approvalRequired(await ask(asker, `Asked from inside ${via}.`, await approvalTtlMs(snapshot)));
}

async function proposeMandate(
  context: Context,
  draft: MandateDraft,
  reason: string,
  ttlMs: number,
): Promise<ApprovalRequest> {
  const { workspace, repo, status, expiresAt, request } = requestIndex;
  const sameTerms = sql`${request} ->> 'argumentsHash' = ${askGrant(draft, reason).argumentsHash}`;
  const isPending = and(eq(status, "pending"), gt(expiresAt, isoTime(Date.now())));
  const pending = await d1(context.env)
    .select({ request })
    .from(requestIndex)
    .where(and(eq(workspace, context.workspace), eq(repo, draft.repo), isPending, sameTerms))
    .get();
  if (pending) return viewRequest(pending.request, Date.now());
  const own = { ...draft, mandateUid: formatId("m", newIdPart(context)) };
  return command(context, (call) => treeOf(context, own.mandateUid).propose(call(), own, reason, ttlMs));
}

export const createMandate: Handler<"mandate_create"> = async (context, input) => {
  const draft = draftRoot(formatId("m", newIdPart(context)), input);
  await requireRegistered(context, draft.repo, draft.profiles, "mandate_profiles_not_found");
  const mandate = await withName(context, draft, "mandate_create_failed", () =>
    command(context, async (call, snapshot) => {
      await askIfAgent(context, snapshot, (asker, reason, ttlMs) =>
        proposeMandate(asker, draft, reason, ttlMs),
      );
      return treeOf(context, draft.mandateUid).create(call(), draft);
    }),
  );
  await pinAtGrant(context, mandate);
  return withUid(mandate);
};

export const delegateMandate: Handler<"mandate_delegate"> = async (context, { parent_id, ...input }) => {
  const parent = await mandateFacts(
    context,
    await resolveMandate(context, { ...input, mandate_id: parent_id }),
  );
  if (input.profiles && context.principal.kind !== "mandate") {
    await requireRegistered(context, parent.repo, input.profiles, "child_mandate_profiles_not_found");
  }
  const claim = {
    repo: parent.repo,
    checkout: input.checkout ?? parent.checkout,
    id: checkedMandateId(input.task, "child_mandate_create_failed"),
    mandateUid: formatId("m", parseId(parent.mandateUid)?.object ?? "", newIdPart(context, 8)),
  };
  const mandate = await withName(context, claim, "child_mandate_create_failed", () =>
    command(context, (call) =>
      treeOf(context, parent.mandateUid).delegate(call(), parent.mandateUid, claim.mandateUid, input),
    ),
  );
  return withUid(mandate);
};

export const renewMandate: Handler<"mandate_renew"> = async (context, input) => {
  const { lease, actor } = input;
  const uid = await resolveMandate(context, input);
  const ask = (asker: Context, reason: string, ttlMs: number): Promise<ApprovalRequest> =>
    command(asker, (call) =>
      treeOf(context, uid).request(
        call(),
        uid,
        { kind: "renewal", lease, reason, allow: [], deny: [], gates: [] },
        ttlMs,
      ),
    );
  const mandate = await withName(context, await mandateFacts(context, uid), "mandate_renew_failed", () =>
    command(context, async (call, snapshot) => {
      await askIfAgent(context, snapshot, ask);
      return treeOf(context, uid).renew(call(), uid, { lease, actor });
    }),
  );
  return withUid(mandate);
};
