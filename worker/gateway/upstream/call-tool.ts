import {
  type CallToolResult,
  isSpecType,
  type Progress,
  ProtocolErrorCode,
  type Tool,
} from "@modelcontextprotocol/server";
import { hasCode } from "../../../core/contract/errors/index.ts";
import { cleanResult, needsInput } from "../../../core/gateway/clean-result.ts";
import { encodeHeaderValue, paramHeaders } from "../../../core/gateway/param-headers.ts";
import { modernRevision } from "../../../core/gateway/protocol.ts";
import { redactText } from "../../../core/redact.ts";
import { exchange } from "./exchange.ts";
import { type Sending, tell } from "./send.ts";

export interface CallListeners {
  onProgress?: ((progress: Progress) => void) | undefined;
  onToolsChanged?: (() => void) | undefined;
}

export type ToolCall = CallListeners & { tool: Tool; arguments: Record<string, unknown> };

const inputMethods = new Set(["sampling/createMessage", "elicitation/create", "roots/list"]);
const inputErrors = new Set<unknown>([
  ProtocolErrorCode.UrlElicitationRequired,
  ProtocolErrorCode.MissingRequiredClientCapability,
]);

/** Makes one call. Whatever comes back, or is thrown, is redacted. */
export async function callTool(
  sending: Sending,
  call: ToolCall,
  inBackground: (work: Promise<unknown>) => void,
): Promise<CallToolResult> {
  const { endpoint, session, signal } = sending;
  const { tool, onProgress } = call;
  const modern = session?.revision === modernRevision;
  const id = crypto.randomUUID();
  let askedFor: string | undefined;
  try {
    const { result } = await exchange(sending, {
      id,
      method: "tools/call",
      params: { name: tool.name, arguments: call.arguments },
      meta: onProgress && { progressToken: id },
      mirroredHeaders: modern
        ? [["mcp-name", encodeHeaderValue(tool.name)], ...paramHeaders(tool.inputSchema, call.arguments)]
        : [],
      onMessage(method, params) {
        if (inputMethods.has(method)) askedFor = method;
        if (method === "notifications/tools/list_changed") call.onToolsChanged?.();
        if (
          method === "notifications/progress" &&
          params.progressToken === id &&
          isSpecType.Progress(params)
        ) {
          const { progress, total, message } = params;
          onProgress?.({ progress, total, message: message && redactText(message, endpoint.secrets) });
        }
      },
    });
    if (result.resultType === "input_required") throw needsInput(endpoint, "input");
    if (askedFor && result.isError) throw needsInput(endpoint, askedFor);
    return cleanResult(endpoint, result);
  } catch (error) {
    // Closing the stream cancels a call under 2026-07-28. Older revisions must be told.
    if (signal.aborted && !modern) {
      const notice = { method: "notifications/cancelled", params: { requestId: id } };
      inBackground(tell({ ...sending, signal: AbortSignal.timeout(5000) }, notice));
    }
    if (!hasCode(error, "upstream_error")) throw error;
    if (inputErrors.has(error.details?.rpcCode)) throw needsInput(endpoint, "sampling or input");
    throw askedFor ? needsInput(endpoint, askedFor) : error;
  }
}
