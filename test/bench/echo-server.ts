/** One answer that does for both `initialize` and `tools/list`. */
export const echoServer = {
  protocolVersion: "2025-11-25",
  capabilities: { tools: {} },
  serverInfo: { name: "echo", version: "1" },
  tools: [{ name: "echo", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }],
};
