import { type CallToolResult, type ContentBlock, isCallToolResult } from "@modelcontextprotocol/server";
import { isJsonObject } from "../parse-json.ts";
import { redactJson, redactText } from "../redact.ts";
import { type UpstreamIdentity, upstreamError } from "./upstream-error.ts";

/** An upstream's result as the caller gets it: redacted, and otherwise unchanged. */
export function cleanResult(upstream: UpstreamIdentity, sent: Record<string, unknown>): CallToolResult {
  const { resultType = "complete", _meta, content = [], ...rest } = sent;
  // `switchboard` is ours to write, and the protocol's keys describe the other connection.
  const meta = Object.entries(isJsonObject(_meta) ? _meta : {}).filter(
    ([key]) => key !== "switchboard" && !key.startsWith("io.modelcontextprotocol/"),
  );
  const result = redactJson(
    {
      content: Array.isArray(content)
        ? content.map((block: unknown) => withheld(upstream, block) ?? block)
        : content,
      ...rest,
      ...(meta.length > 0 && { _meta: Object.fromEntries(meta) }),
    },
    upstream.secrets,
  );
  if (resultType === "complete" && isCallToolResult(result)) return result;
  throw upstreamError(
    upstream,
    "upstream_invalid_reply",
    "answered with something that is not a tool result",
  );
}

function binaryPartOf(block: unknown): unknown {
  if (!isJsonObject(block)) return undefined;
  return block.data ?? (isJsonObject(block.resource) ? block.resource.blob : undefined);
}

/** Redacting inside base64 would break it, and a client would then reject the whole result. */
function withheld({ secrets }: UpstreamIdentity, block: unknown): ContentBlock | undefined {
  const data = secrets.length > 0 ? binaryPartOf(block) : undefined;
  if (typeof data !== "string" || redactText(data, secrets) === data) return undefined;
  return { type: "text", text: "[redacted: binary content that held a secret]" };
}

/** What the audit says of a result that is an error. */
export function errorTextOf({ isError, content }: CallToolResult): string | undefined {
  if (!isError) return undefined;
  return content.find((block) => block.type === "text")?.text ?? "The tool reported an error.";
}
