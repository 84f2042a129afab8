import { once } from "node:events";
import { createServer, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { SwitchboardError } from "../../core/contract/errors/index.ts";

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || /^127(?:\.\d+){3}$/.test(host);
}

/** The URL at which this machine reaches a server that listens on `host`. */
export function localUrl(host: string, port: number): string {
  const reachable = host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

/** Holds the port until workerd is about to take it. Callers meanwhile are turned away, not left waiting. */
export async function claimPort(
  host: string,
  port: number,
  retries = 10,
): Promise<{ port: number; release: () => Promise<void> }> {
  const holder = createServer((socket) => socket.resetAndDestroy()).listen(port, host);
  try {
    await once(holder, "listening");
  } catch (error) {
    if (!(error instanceof Error && "code" in error && error.code === "EADDRINUSE")) throw error;
    if (retries === 0) {
      const message = `Port ${port} on ${host} is in use. Stop the program that has it, or choose another.`;
      throw new SwitchboardError("port_in_use", message, { nextActions: ["switchboard start --port 0"] });
    }
    // A server that was killed a moment ago may not have let go yet.
    await sleep(100);
    return claimPort(host, port, retries - 1);
  }
  const address = holder.address();
  return {
    port: typeof address === "object" && address ? address.port : port,
    release: () => holder[Symbol.asyncDispose](),
  };
}
