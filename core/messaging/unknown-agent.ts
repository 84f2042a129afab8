import { closest, distance } from "fastest-levenshtein";
import { SwitchboardError } from "../contract/errors/index.ts";
import { nameKey } from "./names.ts";

/** The refusal for a name that no agent has, with the one that was probably meant. */
export function unknownAgent(name: string, known: string[]): SwitchboardError {
  const key = nameKey(name);
  const nearest = known.length > 0 ? closest(key, known.map(nameKey)) : "";
  const near = distance(key, nearest) <= Math.max(2, key.length / 3);
  const suggestion = near ? known.find((agent) => nameKey(agent) === nearest) : undefined;
  return new SwitchboardError(
    "agent_not_found",
    `No agent is named "${name}".${suggestion ? ` Did you mean "${suggestion}"?` : ""}`,
    { details: { name, ...(suggestion && { suggestion }) } },
  );
}
