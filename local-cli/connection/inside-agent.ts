import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Operation } from "../../core/contract/operation.ts";

/** `run` and `work` set this in their child, to the name that the audit should show. */
export const agentVariable = "SWITCHBOARD_AGENT";

/** `work` and `launch` set this in their child, to the socket on which they act for it. */
export const brokerVariable = "SWITCHBOARD_BROKER";

export function enclosingBroker(): string | undefined {
  return process.env[brokerVariable] || undefined;
}

/** Setting a repo up is an agent's everyday work, although it takes `admin`. And nobody is kept from the brake. */
const openToAgents = new Set(["secret_set", "secret_remove", "profile_remove", "freeze_set"]);

/** The agent in whose process this command runs, if any. */
export function enclosingAgent(env: NodeJS.ProcessEnv = process.env): string | undefined {
  // The name travels in a header, which holds ASCII only.
  if (env[agentVariable]) return env[agentVariable].replace(/[^\x21-\x7e]+/g, "-").slice(0, 100);
  if (env.CLAUDECODE) return "claude-code";
  if (env.CODEX_THREAD_ID || env.CODEX_SANDBOX || env.CODEX_SANDBOX_NETWORK_DISABLED) return "codex";
  return undefined;
}

/** Refuses a change that a key can only make with `decide` or `admin`: those are a person's to make. */
export async function refusePersonsWork(name: string, agent: string): Promise<void> {
  // Spares `mandate status` from loading the declarations. No mandate operation takes either scope.
  if (name.startsWith("mandate_")) return;
  const { findOperationName, operations } = await import("../../core/contract/operations/index.ts");
  const known = findOperationName(name);
  if (!known || openToAgents.has(known)) return;
  const { readOnly, access }: Operation = operations[known];
  if (readOnly || !access.key?.every((scope) => scope === "decide" || scope === "admin")) return;
  throw new SwitchboardError(
    "person_required",
    `This command is running inside an agent (${agent}), where the stored key does not decide or ` +
      `change settings (${known}).`,
  );
}
