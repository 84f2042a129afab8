import { enforceLimit } from "./contract/enforce-limit.ts";
import { SwitchboardError } from "./contract/errors/index.ts";

/** Refuses what could not be hashed, stored or walked safely later on. */
export function checkJson(value: unknown, what: string, depth = 1): void {
  if (typeof value === "string" && !value.isWellFormed()) {
    throw new SwitchboardError("invalid_json", `${what} has a string with half of a surrogate pair.`);
  }
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new SwitchboardError("invalid_json", `${what} has a number that is too large.`);
  }
  if (typeof value !== "object" || value === null) return;
  enforceLimit("json_depth", depth, `The nesting of ${what.toLowerCase()}`);
  if (!Array.isArray(value)) for (const key of Object.keys(value)) checkJson(key, what, depth);
  for (const member of Object.values(value)) checkJson(member, what, depth + 1);
}

export function parseJson(text: string, what: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The engine's message may quote the text, which may be a secret: keep only the position.
    const position = /at position \d+/.exec(String(error))?.[0];
    throw new SwitchboardError("invalid_json", `${what} is not valid JSON${position ? ` ${position}` : ""}.`);
  }
  checkJson(value, what);
  return value;
}

export function isJsonObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
