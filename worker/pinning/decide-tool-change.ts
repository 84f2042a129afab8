import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Decider } from "../decisions/decider.ts";
import { mayLeadTo, treeOf } from "../mandates/lookup.ts";
import { command } from "../objects/command.ts";

export const decideToolChange: Decider = async (context, { id, verdict, note, scope }) => {
  if (!mayLeadTo(context, "tc", id))
    throw new SwitchboardError("decision_not_found", `No decision has the id ${id}.`);
  if (verdict === "approve" && scope === "tool")
    throw new SwitchboardError("invalid_input", "scope: Only a tool call's approval can be widened.");
  return command(context, (call) => treeOf(context, id).decideToolChange(call(), id, { verdict, note }));
};
