import { acknowledged, type Check, describe } from "./facts.ts";

const endOfLease = /^work\.(?:completed|failed|expired|timed_out|released|cancelled)$/;

/** It reads only D1, so a deadline counts only if it passed with nobody asking. */
export const nothingWaitsUnseen: Check = function* (history) {
  const { audit, decisions, runs } = history.indexes;
  const queue = new Map(decisions.map((decision) => [decision.id, decision]));
  const asked = new Set<string>([
    ...history.requests.flatMap(({ attempts }) =>
      attempts.flatMap(({ body }) =>
        body.code === "approval_required" ? [body.request_id ?? body.details.request.id] : [],
      ),
    ),
    ...acknowledged(history, "agent_send").flatMap(({ answer }) =>
      answer.status === "pending" ? [answer.id] : [],
    ),
    // These include the requests whose asker never got an answer.
    ...audit.flatMap(({ type, payload }) =>
      type === "approval.requested" ? [payload.approvalRequestId] : [],
    ),
    ...audit.flatMap(({ type, subject }) => (type === "gate.opened" ? [subject] : [])),
  ]);
  for (const id of asked)
    yield ["a request for a person is in the queue", !queue.has(id) && `${id} is in no queue.`];

  const ended = new Set(audit.flatMap(({ type, subject }) => (endOfLease.test(type) ? [subject] : [])));
  for (const { answer } of acknowledged(history, "work_claim")) {
    yield [
      "a lease ends",
      !ended.has(answer.work_item_id) && `The lease on ${answer.work_item_id} never ended.`,
    ];
  }
  const statuses = new Map(runs.map(({ run_id, status }) => [run_id, status]));
  for (const { input, answer } of acknowledged(history, "harness_start_run")) {
    if (input.harness_id !== "abandoned") continue;
    const status = statuses.get(answer.run_id);
    const violation =
      status !== "completed" && `The abandoned run ${answer.run_id} is ${status ?? "not listed"}.`;
    yield ["a lease, a vote and a gate time out unprompted", violation];
  }
  for (const request of history.requests) {
    if (request.attempts.some(({ outcome }) => outcome === "hung"))
      yield ["a request is answered", `${describe(request)} hung.`];
  }
};
