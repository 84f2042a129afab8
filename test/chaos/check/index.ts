import type { History } from "../history.ts";
import { approvalsAreExact } from "./approvals.ts";
import { callsAreAudited } from "./audited-calls.ts";
import { closedByDefault } from "./closed.ts";
import { agentsNeverDecide } from "./deciders.ts";
import type { Check } from "./facts.ts";
import { tighteningIsImmediate } from "./immediate.ts";
import { consequencesArrive, retriesActOnce, stateIsKept } from "./kept.ts";
import { authorityOnlyNarrows } from "./narrows.ts";
import { workspacesAreSealed } from "./sealed.ts";
import { secretsStayHidden } from "./secrets.ts";
import { nothingWaitsUnseen } from "./waits.ts";

const promises: [title: string, ...Check[]][] = [
  ["Closed by default", closedByDefault],
  ["Authority only narrows", authorityOnlyNarrows],
  ["Tightening is immediate", tighteningIsImmediate],
  ["Agents never decide", agentsNeverDecide],
  ["An approval covers what the person saw", approvalsAreExact],
  ["An agent's token never yields a secret", secretsStayHidden],
  ["What was acknowledged is kept", retriesActOnce, stateIsKept, consequencesArrive, callsAreAudited],
  ["Nothing waits for ever unseen", nothingWaitsUnseen],
  ["Workspaces are sealed", workspacesAreSealed],
];

export interface Verdict {
  promise: number;
  title: string;
  cases: number;
  /** The cases, by rule. */
  rules: Record<string, number>;
  violations: string[];
}

/** A pure function of the history, which shares no code with the product. */
export function checkHistory(history: History): Verdict[] {
  return promises.map(([title, ...checks], index) => {
    const cases = checks.flatMap((check) => [...check(history)]);
    const rules = [...Map.groupBy(cases, ([rule]) => rule)].map(([rule, { length }]) => [rule, length]);
    const violations = cases.flatMap(([, violation]) => violation || []);
    return { promise: index + 1, title, cases: cases.length, rules: Object.fromEntries(rules), violations };
  });
}

/** Whether the checks that time can still put right all pass. */
export function isSettled(history: History): boolean {
  const checks = [closedByDefault, consequencesArrive, callsAreAudited, nothingWaitsUnseen];
  return checks.every((check) => [...check(history)].every(([, violation]) => !violation));
}

/** What makes a run fail: a violation, and also a promise or a fault that it did not put to the test. */
export function problemsOf(promises: Verdict[], faults: Record<string, number>): string[] {
  return [
    ...promises.flatMap(({ promise, violations }) => violations.map((it) => `Promise ${promise}: ${it}`)),
    ...promises
      .filter(({ cases }) => cases === 0)
      .map(({ promise }) => `Promise ${promise} was never exercised.`),
    ...Object.keys(faults).flatMap((fault) => (faults[fault] ? [] : [`This fault never struck: ${fault}.`])),
  ];
}
