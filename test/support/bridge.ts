import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as FirstTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { cliPath } from "./cli.ts";
import { type Revision, wrap } from "./mcp-client.ts";
import type { TestServer } from "./server.ts";

export interface BridgeOptions {
  cwd?: string;
  revision?: Revision;
  env?: Record<string, string>;
}

/** A real MCP client that starts the built CLI with `args`, such as `["mcp", "--agent", "ada"]`. */
export async function connectBridge(server: TestServer, args: string[], options: BridgeOptions = {}) {
  const { cwd = server.home, revision = "2025-11-25" } = options;
  const env = { ...server.env, ...options.env };
  const launch = { command: process.execPath, args: [cliPath, ...args], cwd, env, stderr: "pipe" as const };
  const seen = { announcements: 0, stderr: "" };
  const info = { name: "test", version: "1" };
  const listChanged = {
    tools: { autoRefresh: false, debounceMs: 0, onChanged: () => seen.announcements++ },
  };
  if (revision === "2025-11-25") {
    const client = new FirstClient(info, { listChanged });
    const transport = new FirstTransport(launch);
    transport.stderr?.on("data", (chunk) => (seen.stderr += chunk));
    await client.connect(transport);
    const wrapped = wrap(client, revision, (params, call) => client.callTool(params, undefined, call));
    return { ...wrapped, seen, pid: transport.pid! };
  }
  const spoken =
    revision === "2026-07-28"
      ? { versionNegotiation: { mode: "auto" as const } }
      : { supportedProtocolVersions: [revision] };
  const client = new Client(info, { ...spoken, listChanged });
  const transport = new StdioClientTransport(launch);
  transport.stderr?.on("data", (chunk) => (seen.stderr += chunk));
  await client.connect(transport);
  const wrapped = wrap(client, client.getNegotiatedProtocolVersion(), (params, call) =>
    client.callTool(params, call),
  );
  return { ...wrapped, seen, pid: transport.pid! };
}
