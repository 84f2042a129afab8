import { type Check, describe, toolCalls } from "./facts.ts";

/** Only replies that quoted the secret count as cases. Everything else is searched too, as one case a place. */
export const secretsStayHidden: Check = function* (history) {
  const { secret, requests, indexes, stored, webhooks, log } = history;
  const leaks = (value: unknown) =>
    [secret, btoa(secret)].some((form) => JSON.stringify(value).includes(form));
  const provoked = toolCalls(history).filter(({ receipts }) => receipts.some((it) => it.quotedSecret));
  if (!history.receipts.some((it) => it.quotedSecret)) return;
  for (const call of provoked) {
    yield [
      "the upstream quoted the secret",
      leaks(call.attempts) && `${describe(call)} was told the secret.`,
    ];
  }
  const places = {
    "an answer": requests.map(({ attempts }) => attempts),
    "the audit": indexes.audit,
    "the decision queue": indexes.decisions,
    "a webhook": webhooks,
    "the server's log": [log],
  };
  const rule = "a place that was searched for it";
  for (const [place, items] of Object.entries(places))
    yield [rule, items.some(leaks) && `The secret is in ${place}.`];
  const file = stored.files.find(({ holdsSecret }) => holdsSecret);
  yield [rule, file && `The secret is in the file ${file.path}.`];
};
