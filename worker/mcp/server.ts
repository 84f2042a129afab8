import { Server, type ServerContext } from "@modelcontextprotocol/server";
import { version } from "../../package.json";
import type { CallListeners } from "../gateway/upstream/call-tool.ts";
import { cancellable } from "./cancellation.ts";
import { instructionsFor } from "./instructions.ts";
import { callTool, type Connection, listTools } from "./tools.ts";

/** Serves one request. Nothing is kept between requests, so any isolate can serve the next. */
export function buildServer({ context, toolsets }: Connection, era: "legacy" | "modern"): Server {
  // Under 2026-07-28 a change is announced on a standing stream, which this server does not hold.
  const listChanged = era === "legacy";
  const server = new Server(
    { name: "switchboard", title: "Switchboard", version },
    { capabilities: { tools: { listChanged } }, instructions: instructionsFor(context.principal) },
  );
  server.setRequestHandler("tools/list", async () => ({ tools: await listTools({ context, toolsets }) }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {} } }, { mcpReq }) => {
    const scoped = { ...context, signal: mcpReq.signal, listeners: relayTo(mcpReq, listChanged) };
    const { result, outputSchema } = await (era === "legacy"
      ? cancellable(scoped, mcpReq.id, (context) => callTool({ context, toolsets }, name, args))
      : callTool({ context: scoped, toolsets }, name, args));
    // Older revisions need `structuredContent` to be an object.
    return server.projectCallToolResult(result, outputSchema);
  });
  return server;
}

/** A notification to a caller that has gone is dropped. */
function relayTo({ notify, _meta }: ServerContext["mcpReq"], listChanged: boolean): CallListeners {
  const tell = (method: string, params?: Record<string, unknown>) =>
    void notify({ method, params }).catch(() => {});
  const progressToken = _meta?.progressToken;
  return {
    onProgress:
      progressToken === undefined
        ? undefined
        : (progress) => tell("notifications/progress", { ...progress, progressToken }),
    onToolsChanged: listChanged ? () => tell("notifications/tools/list_changed") : undefined,
  };
}
