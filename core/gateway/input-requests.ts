import { METHOD_NOT_FOUND, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { hasCode, type SwitchboardError } from "../contract/errors/index.ts";
import { type UpstreamIdentity, upstreamError } from "./upstream-error.ts";

export const inputMethods = new Set(["sampling/createMessage", "elicitation/create", "roots/list"]);

const inputErrors = new Set<unknown>([
  ProtocolErrorCode.UrlElicitationRequired,
  ProtocolErrorCode.MissingRequiredClientCapability,
]);

/** Every request of an upstream is answered at once, so that it is never left waiting. */
export function answerTo(method: string): Record<string, unknown> {
  if (method === "ping") return { result: {} };
  const message = "Switchboard relays tool calls only: it offers no sampling, elicitation or roots.";
  return { error: { code: METHOD_NOT_FOUND, message } };
}

/**
 * A call's result, unless the call wants input or failed for lack of it. `askedFor` gives the request that was
 * refused during the call, if any. An upstream that manages without an answer keeps its result.
 */
export async function unlessInputNeeded(
  upstream: UpstreamIdentity,
  call: Promise<Record<string, unknown>>,
  askedFor: () => string | undefined,
): Promise<Record<string, unknown>> {
  const result = await call.catch((error: unknown) => {
    if (!hasCode(error, "upstream_error")) throw error;
    const what = inputErrors.has(error.details?.rpcCode) ? "sampling or input" : askedFor();
    throw what ? needsInput(upstream, what) : error;
  });
  const what = result.resultType === "input_required" ? "input" : result.isError ? askedFor() : undefined;
  if (what) throw needsInput(upstream, what);
  return result;
}

function needsInput(upstream: UpstreamIdentity, what: string): SwitchboardError {
  const reason = `asked for ${what}, and Switchboard relays tool calls only`;
  return upstreamError(upstream, "upstream_needs_input", reason);
}
