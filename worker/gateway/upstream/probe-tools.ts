import type { Tool } from "@modelcontextprotocol/server";
import { withDeadline } from "./deadline.ts";
import { type Endpoint, timedOut } from "./endpoint.ts";
import { handshake } from "./handshake.ts";
import { listTools } from "./list-tools.ts";

/** Lists an upstream's tools in a session of its own, and remembers nothing. */
export function probeTools(endpoint: Endpoint, timeoutMs: number): Promise<Tool[]> {
  const late = () => timedOut(endpoint, "list its tools", timeoutMs);
  return withDeadline(timeoutMs, late, async (signal) => {
    const session = await handshake(endpoint, signal);
    return (await listTools({ endpoint, session, signal })).tools;
  });
}
