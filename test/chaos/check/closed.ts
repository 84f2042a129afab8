import {
  acknowledgementOf,
  type Check,
  countBy,
  describe,
  isAnswered,
  signatureOf,
  toolCalls,
} from "./facts.ts";

/** These say that the call was admitted, and went wrong afterwards. */
const afterAdmission = /^(?:upstream_|call_already_made|call_cancelled)/;

export const closedByDefault: Check = function* (history) {
  for (const request of history.requests) {
    if (!["nobody", "forger"].includes(request.caller.kind) || !isAnswered(request)) continue;
    yield [
      "no credential, or a forged one",
      acknowledgementOf(request) && `${describe(request)} was served.`,
    ];
  }
  for (const call of toolCalls(history)) {
    const passed = call.passedAt !== undefined;
    if (!call.mandate) {
      yield ["a tool call without a mandate", passed && `${describe(call)} was let through.`];
    } else if (
      call.twins === 0 &&
      call.attempts.every((it) => it.outcome === "refused" && !afterAdmission.test(it.body.code))
    ) {
      yield [
        "a refused call stays here",
        passed && `${describe(call)} was refused, yet reached the upstream.`,
      ];
    }
  }
  const admissions = history.indexes.audit.filter(({ type }) => type === "call.admitted");
  const admitted = countBy(admissions, ({ payload }) => signatureOf(payload.toolName, payload.arguments));
  for (const [call, { length }] of Map.groupBy(history.receipts, (it) =>
    signatureOf(it.tool, it.arguments),
  )) {
    const violation =
      length > admitted(call) &&
      `The upstream got ${call} ${length} times; the audit admits ${admitted(call)}.`;
    yield ["an upstream call was audited", violation];
  }
};
