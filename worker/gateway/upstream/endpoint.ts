import type { UpstreamIdentity } from "../../../core/gateway/upstream-error.ts";

/** Where a profile's upstream is, with its secrets filled in. It never leaves the Worker. */
export interface Endpoint extends UpstreamIdentity {
  url: string;
  headers: [name: string, value: string][];
  /** An OAuth access token. After `renew`, `token` is newer than the one that was refused. */
  bearer?: { token: string; renew(refused: string): Promise<void> };
}

/** What a handshake settled. Revision 2026-07-28 has no session id, and older servers need not give one. */
export interface Session {
  revision: string;
  id?: string | undefined;
}
