import { acknowledged, acknowledgementOf, type Check, describe, isAnswered } from "./facts.ts";

const forPeople = ["decision_decide", "settings_set", "channel_set_mode", "freeze_lift"];
const agentKinds = ["agent", "mandate"];

export const agentsNeverDecide: Check = function* (history) {
  for (const request of history.requests) {
    const { op, input, caller } = request;
    if (!agentKinds.includes(caller.kind) || !isAnswered(request)) continue;
    const violation = acknowledgementOf(request) && `${describe(request)} succeeded.`;
    if (forPeople.includes(op)) yield ["an agent tries to decide or to change a setting", violation];
    if (op === "mandate_renew" && input.mandate_id === caller.id)
      yield ["a mandate tries to renew itself", violation];
  }
  for (const { type, subject, actor } of history.indexes.audit) {
    if (!/\.(?:approved|denied|rejected)$|^settings\.changed$|^workspace\.unfrozen$/.test(type)) continue;
    const violation =
      agentKinds.includes(actor.kind) && `${type} of ${subject} is the doing of ${actor.name}.`;
    yield ["an audited decision is a person's", violation];
  }
  const timeOuts = new Map(
    acknowledged(history, "work_claim").map((it) => [it.input.work_item_id, it.answer.times_out_at]),
  );
  for (const beat of acknowledged(history, "work_heartbeat")) {
    const isPast = beat.answer.lease_expires_at > timeOuts.get(beat.input.work_item_id);
    yield [
      "a heartbeat stops at the time-out",
      isPast && `${describe(beat)} renewed past its step's time-out.`,
    ];
  }
};
