import { acknowledged, type Check, describe, firstSent, signatureOf, toolCalls } from "./facts.ts";
import { lineages, matches } from "./grants.ts";

export const approvalsAreExact: Check = function* (history) {
  const lineageOf = lineages(history);
  const shown = new Map(
    acknowledged(history, "approval_get").map((it) => [it.input.request_id, it.answer.request]),
  );
  // An approval may be used from when it was first sent, whether or not its answer arrived.
  const approvals = history.requests.flatMap((request) => {
    const { op, input, caller } = request;
    const seen = op === "decision_decide" && input.verdict === "approve" && shown.get(input.id);
    if (!seen || !["key", "session"].includes(caller.kind)) return [];
    return [
      {
        signature: signatureOf(seen.toolName, seen.arguments),
        mandate: seen.mandateUid,
        at: firstSent(request),
      },
    ];
  });
  const approvalsOf = Map.groupBy(approvals, ({ signature }) => signature);
  const gated = toolCalls(history).filter(({ mandate, input }) =>
    lineageOf(mandate).some(({ gates = [] }) => gates.some(({ toolPattern }) => matches(toolPattern, input))),
  );

  for (const [signature, calls] of Map.groupBy(gated, (it) => it.signature)) {
    const given = approvalsOf.get(signature) ?? [];
    for (const call of calls) {
      const own = given.filter(({ mandate }) => mandate === call.mandate);
      const isCovered = call.passedAt === undefined || own.some(({ at }) => at < call.passedAt!);
      const rule =
        own.length > 0 ? "a call as it was approved" : "another mandate, tool or arguments, or a denial";
      yield [rule, !isCovered && `${describe(call)} passed with no approval of its own.`];
    }
    const { receipts } = calls[0]!;
    const isOver = receipts.some(
      (receipt, index) => given.filter(({ at }) => at < receipt.at).length <= index,
    );
    if (given.length + receipts.length === 0) continue;
    yield [
      "one upstream call for one approval",
      isOver && `${signature} ran ${receipts.length} times on ${given.length} approvals.`,
    ];
  }
};
