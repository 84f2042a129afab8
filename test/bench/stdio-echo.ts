// The stdio twin of echo-upstream.ts: the least that an MCP server can do.
import { createInterface } from "node:readline";
import { echoServer } from "./echo-server.ts";

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result =
    method === "tools/call" ? { content: [{ type: "text", text: params.arguments.text }] } : echoServer;
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result })}\n`);
});
