import { SwitchboardError } from "../contract/errors/index.ts";

/** Unlike any other channel's refusal, it does not advise joining. */
export function foreignDm(): SwitchboardError {
  return new SwitchboardError("not_a_member", "That DM is between two other agents.", { nextActions: [] });
}
