import { type ErrorCode, SwitchboardError } from "../../../core/contract/errors/index.ts";
import { redactText } from "../../../core/redact.ts";

/** Where a profile's upstream is, with its secrets filled in. It never leaves the Worker. */
export interface Endpoint {
  profileName: string;
  url: string;
  headers: [name: string, value: string][];
  secrets: readonly string[];
}

/** What a handshake settled. Revision 2026-07-28 has no session id, and older servers need not give one. */
export interface Session {
  revision: string;
  id?: string | undefined;
}

export const modernRevision = "2026-07-28";

export const clientInfo = { name: "switchboard", version: "1" };

const quotedLength = 1000;

/** An error that names the upstream. `quoted` is its own words, redacted before they are cut short. */
export function upstreamError(
  endpoint: Endpoint,
  code: ErrorCode,
  what: string,
  quoted = "",
  details: Record<string, unknown> = {},
): SwitchboardError {
  const words = redactText(quoted, endpoint.secrets).trim().slice(0, quotedLength).toWellFormed();
  const message = `The upstream of ${endpoint.profileName} ${what}${words ? `: ${words}` : "."}`;
  return new SwitchboardError(code, message, { details: { profileName: endpoint.profileName, ...details } });
}

export function timedOut(endpoint: Endpoint, what: string, ms: number): SwitchboardError {
  return upstreamError(endpoint, "upstream_timeout", `did not ${what} within ${ms / 1000} s`);
}
