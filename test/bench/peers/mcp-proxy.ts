import { join } from "node:path";
import type { Bench, Work } from "../case.ts";
import { callEcho } from "../echo-upstream.ts";
import { installFromNpm } from "./install.ts";
import { freePort, launch, temporaryHome } from "./process.ts";

/** A proxy with no policy and no audit. It fronts only stdio servers, so it gets the echo server's twin. */
export async function startMcpProxy(bench: Bench): Promise<Work> {
  const modules = await installFromNpm(bench, "mcp-proxy@6.7.19");
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/mcp`;
  const proxy = [join(modules, "mcp-proxy/dist/bin/mcp-proxy.mjs"), "--host", "127.0.0.1", "--port", port];
  const upstream = [process.execPath, join(import.meta.dirname, "../stdio-echo.ts")];
  const session = await launch(bench.onEnd, {
    home: temporaryHome(bench.onEnd),
    command: [process.execPath, ...proxy, "--server", "stream", "--no-eventStore", "--", ...upstream],
    ready: () => openSession(url),
  });
  const call = () => callEcho(url, "echo", "2025-11-25", { "mcp-session-id": session });
  await call();
  return call;
}

/** In a session it keeps one server for all calls, instead of building one for each. */
async function openSession(url: string): Promise<string> {
  const clientInfo = { name: "bench", version: "1" };
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "initialize", params }),
  });
  const reply = await response.text();
  const session = response.headers.get("mcp-session-id");
  if (!session) throw new Error(`No session: ${reply}`);
  return session;
}
