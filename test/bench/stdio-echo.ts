// The stdio twin of echo-upstream.ts: the least that an MCP server can do.
import { createInterface } from "node:readline";

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result =
    method === "tools/call"
      ? { content: [{ type: "text", text: params.arguments.text }] }
      : { protocolVersion: "2025-11-25", tools: [{ name: "echo", inputSchema: { type: "object" } }] };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result })}\n`);
});
