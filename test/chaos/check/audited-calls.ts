import type { History } from "../history.ts";
import { type Check, countBy, signatureOf, type ToolCall, toolCalls, verdictOf } from "./facts.ts";

/** With these the gateway cannot record a call's end. Its caller still gets the result, and the log says `unknown`. */
const keepFromRecording = ["objects are evicted", "an audit write fails"];

/** Whether its caller was told how it went upstream, with no such fault during the attempt that was told. */
function owesAnEnd(call: ToolCall, { upsets }: History): boolean {
  const told = verdictOf(call);
  if (!told) return false;
  const failedUpstream =
    told === call.attempts[0] &&
    call.twins === 0 &&
    call.receipts.length > 0 &&
    told.body.code?.startsWith("upstream_");
  const isExcused = upsets.some(
    ({ fault, from, until }) =>
      keepFromRecording.includes(fault) && from <= told.answeredAt && until >= told.sentAt,
  );
  return (told.outcome === "ok" || failedUpstream) && !isExcused;
}

/** Twins cannot be told apart in the audit, so they are counted together. */
export const callsAreAudited: Check = function* (history) {
  const ofType = (wanted: string) => history.indexes.audit.filter(({ type }) => type === wanted);
  const admissions = Map.groupBy(ofType("call.admitted"), ({ payload }) =>
    signatureOf(payload.toolName, payload.arguments),
  );
  const endsOf = countBy(ofType("call.ended"), ({ subject }) => subject);
  for (const [signature, calls] of Map.groupBy(toolCalls(history), (it) => it.signature)) {
    // A call's id is its tree's, and the number of the event that admitted it.
    const ends = (admissions.get(signature) ?? []).map(({ chain, seq }) =>
      endsOf(`c${chain.slice(1)}.${seq}`),
    );
    const served = calls.filter((call) => verdictOf(call)?.outcome === "ok").length;
    if (served + ends.length === 0) continue;
    yield [
      "a call is admitted once",
      (ends.length < served || ends.length > calls.length) &&
        `${signature} is admitted ${ends.length} times, for ${calls.length} requests and ${served} results.`,
    ];
    const owed = calls.filter((call) => owesAnEnd(call, history)).length;
    const ended = ends.filter((count) => count > 0).length;
    const rule = "a call's end is audited once";
    if (ends.some((count) => count > 1)) yield [rule, `${signature} ended more than once.`];
    else if (owed > 0) yield [rule, ended < owed && `${signature} was answered, and its end is not audited.`];
  }
};
