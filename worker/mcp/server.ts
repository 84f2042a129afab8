import { type CallToolResult, Server } from "@modelcontextprotocol/server";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { failureBody, jsonResult } from "../../core/gateway/tool-results.ts";
import { version } from "../../package.json";
import type { Context } from "../context.ts";
import { dispatch, toFailure } from "../dispatch.ts";
import { cancellable } from "./cancellation.ts";
import { hintsFor } from "./hints.ts";
import { instructionsFor } from "./instructions.ts";
import { findOwnTool, ownTools } from "./own-tools.ts";
import type { Selection } from "./toolsets.ts";

export interface Connection {
  context: Context;
  toolsets: Selection;
}

/** Serves one request. Nothing is kept between requests, so any isolate can serve the next. */
export function buildServer({ context, toolsets }: Connection, era: "legacy" | "modern"): Server {
  const server = new Server(
    { name: "switchboard", title: "Switchboard", version },
    { capabilities: { tools: {} }, instructions: instructionsFor(context.principal) },
  );
  server.setRequestHandler("tools/list", async () => {
    await hintsFor(context);
    return { tools: ownTools(context.principal, toolsets) };
  });
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
    const call = (context: Context) => callTool({ context, toolsets }, params.name, params.arguments ?? {});
    const scoped = { ...context, signal: mcpReq.signal };
    return era === "legacy" ? cancellable(scoped, mcpReq.id, call) : call(scoped);
  });
  return server;
}

async function callTool(
  { context, toolsets }: Connection,
  name: string,
  args: Record<string, unknown>,
): Promise<CallToolResult> {
  try {
    const operation = findOwnTool(name, toolsets);
    if (!operation) throw new SwitchboardError("unknown_tool");
    const { idempotency_key: key, ...input } = args;
    const output = await dispatch(context, operation, input, key ?? undefined);
    return jsonResult({ ...output, ...(await hintsFor(context)) });
  } catch (error) {
    const body = failureBody(toFailure(error), { toolName: name });
    return { ...jsonResult({ ...body, ...(await hintsFor(context)) }), isError: true };
  }
}
