import type { History, Request } from "../history.ts";
import {
  type Acknowledged,
  acknowledged,
  acknowledgementOf,
  type Case,
  type Check,
  describe,
  firstSent,
  toolCalls,
} from "./facts.ts";
import { lineages, matches } from "./grants.ts";

/** A call or a message, and when it was first known to have been let through. */
type Admission = Request & { passedAt: number | undefined };

function messages({ requests }: History): Admission[] {
  return requests
    .filter(({ op }) => op === "agent_send")
    .map((request) => {
      const told = acknowledgementOf(request);
      return { ...request, passedAt: told?.body.status === "delivered" ? told.answeredAt : undefined };
    });
}

/** A brake holds from its answer until the request that may lift it is first sent. */
function* underBrake(
  rule: string,
  brake: Acknowledged,
  until: number,
  admissions: Admission[],
): Iterable<Case> {
  for (const it of admissions) {
    if (it.caller.workspace !== brake.caller.workspace || firstSent(it) < brake.answeredAt) continue;
    if ((it.passedAt ?? it.attempts.at(-1)?.answeredAt ?? Infinity) > until) continue;
    yield [
      rule,
      it.passedAt !== undefined && `${describe(it)} passed after ${describe(brake)} had answered.`,
    ];
  }
}

export const tighteningIsImmediate: Check = function* (history) {
  const lineageOf = lineages(history);
  const [calls, sends] = [toolCalls(history), messages(history)];
  const under = Map.groupBy(
    calls.flatMap((call) =>
      lineageOf(call.mandate).flatMap(({ uid, run }) => [uid, run].map((id) => ({ id, call }))),
    ),
    ({ id }) => id,
  );
  for (const end of acknowledged(
    history,
    "mandate_revoke",
    "mandate_handoff",
    "work_complete",
    "harness_cancel_run",
  )) {
    const id: string = end.op === "harness_cancel_run" ? end.input.run_id : end.answer.mandate_id;
    yield* underBrake(
      `after ${end.op}`,
      end,
      Infinity,
      (under.get(id) ?? []).map(({ call }) => call),
    );
  }

  const everything = Map.groupBy([...calls, ...sends], ({ caller }) => caller.workspace);
  for (const brake of acknowledged(history, "freeze_set", "settings_set", "profile_put", "agent_revoke")) {
    const { op, input, caller } = brake;
    const next = (lifter: string) => {
      const lifts = (it: Request) =>
        it.op === lifter &&
        it.input.key === input.key &&
        it.caller.workspace === caller.workspace &&
        it.caller.kind !== "agent" &&
        firstSent(it) > firstSent(brake);
      const found = history.requests.find(lifts);
      return found ? firstSent(found) : Infinity;
    };
    const local = everything.get(caller.workspace) ?? [];
    if (op === "freeze_set") {
      yield* underBrake("after a freeze", brake, next("freeze_lift"), local);
    } else if (op === "agent_revoke") {
      yield* underBrake(
        "after agent_revoke",
        brake,
        Infinity,
        local.filter((it) => it.caller.id === input.name),
      );
    } else if (op === "profile_put") {
      const denies: string[] = input.definition.guardrails.deny;
      const denied = local.filter(
        (it) => it.op === "mandate_call" && denies.some((deny) => matches(deny, it.input)),
      );
      yield* underBrake("after a new guardrail", brake, next(op), denied);
    } else if (input.key === "mode" && input.value === "manual") {
      yield* underBrake(
        "after a stricter mode",
        brake,
        next(op),
        local.filter((it) => it.op === "agent_send"),
      );
    }
  }
};
