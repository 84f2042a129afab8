import { type ErrorCode, SwitchboardError } from "../../core/contract/errors/index.ts";

/** The control plane's own advice names MCP tools, which is no help in a terminal. */
const commands: Partial<Record<ErrorCode, string>> = {
  "harness.not_found": "switchboard harness list",
  "harness.version_not_found": "switchboard harness list",
  "harness.not_published": "switchboard harness apply FILE",
  "harness.archived": `switchboard api harness_update --input '{"harness_id": "NAME", "archived": false}'`,
  "run.not_found": "switchboard harness runs",
  "flow_node.not_found": "switchboard api flow_node_list",
};

export function withCommandAdvice(error: unknown): never {
  const command = error instanceof SwitchboardError && commands[error.code];
  if (!command) throw error;
  throw new SwitchboardError(error.code, error.message, { nextActions: [command], details: error.details });
}
