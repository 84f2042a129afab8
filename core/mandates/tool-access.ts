import { risk } from "../contract/records/common.ts";
import type { Gate, Policy } from "../contract/records/mandate.ts";
import { commandPrefix } from "./command-call.ts";
import { type Pattern, matchCall, matchesName, parsePattern } from "./pattern.ts";

export type Restrictions = Pick<Policy, "deniedTools" | "approvalGates">;

/** All that bears on a call: the policy of a mandate and of each ancestor, and its profile's guardrails. */
export interface Rules {
  /** Root first. */
  policies: Omit<Policy, "profiles">[];
  guardrails: Restrictions[];
}

export type Verdict =
  | { outcome: "allowed" }
  | { outcome: "gated"; gate: Gate }
  | { outcome: "denied"; reason: string; pattern?: string };

interface Matcher {
  restricts(pattern: Pattern): boolean;
  permits(pattern: Pattern): boolean;
  gates(gate: Gate): boolean;
}

function rank(gate: Gate): number {
  return gate.risk ? risk.options.indexOf(gate.risk) : -1;
}

function judge({ policies, guardrails }: Rules, names: readonly string[], matcher: Matcher): Verdict {
  const layers = [...guardrails, ...policies];
  for (const [index, { deniedTools }] of layers.entries()) {
    const pattern = deniedTools.find((text) => matcher.restricts(parsePattern(text)));
    if (pattern === undefined) continue;
    const rule = index < guardrails.length ? "the profile's guardrail" : "the deny rule";
    return { outcome: "denied", reason: `it matches ${rule} ${pattern}`, pattern };
  }

  const isCommand = names.some((name) => name.startsWith(commandPrefix));
  for (const { allowedTools } of policies) {
    if (allowedTools.length === 0 && !isCommand) continue;
    const eligible = allowedTools.filter((text) => !isCommand || text.startsWith(commandPrefix));
    if (eligible.some((text) => matcher.permits(parsePattern(text)))) continue;
    return { outcome: "denied", reason: `no ${isCommand ? commandPrefix : "allow"} rule covers it` };
  }

  // Of overlapping gates the highest risk is shown, and of equals the last.
  const gates = layers.flatMap((layer) => layer.approvalGates).filter((gate) => matcher.gates(gate));
  const gate = gates.toSorted((a, b) => rank(a) - rank(b)).at(-1);
  return gate ? { outcome: "gated", gate } : { outcome: "allowed" };
}

/** What happens to one call. `names` are the tool's listed name and its plain one. */
export function judgeCall(rules: Rules, names: readonly string[], args: unknown): Verdict {
  const restricts = (pattern: Pattern): boolean => matchCall(pattern, names, args) !== "no";
  return judge(rules, names, {
    restricts,
    permits: (pattern) => matchCall(pattern, names, args) === "yes",
    gates: (gate) => restricts(parsePattern(gate.toolPattern)),
  });
}

/**
 * How a tool is listed, before any arguments are known: `denied` if no call could pass, `gated` if some call
 * would ask. `waived` has the patterns of gates for which a person has approved the whole tool.
 */
export function judgeTool(rules: Rules, names: readonly string[], waived: readonly string[] = []): Verdict {
  return judge(rules, names, {
    restricts: (pattern) => pattern.tests.length === 0 && matchesName(pattern, names),
    permits: (pattern) => matchesName(pattern, names),
    gates: ({ toolPattern }) =>
      !waived.includes(toolPattern) && matchesName(parsePattern(toolPattern), names),
  });
}
