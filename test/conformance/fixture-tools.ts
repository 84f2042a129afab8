import { setTimeout as sleep } from "node:timers/promises";
import { type ContentBlock, inputRequired } from "@modelcontextprotocol/server";
import { type FixtureTool, says } from "../fixtures/upstream.ts";
import type { Revision } from "../support/mcp-client.ts";

// The gateway passes media on unread, so a file's signature is enough.
const base64 = (bytes: string) => Buffer.from(bytes, "latin1").toString("base64");
const image: ContentBlock = { type: "image", mimeType: "image/png", data: base64("\x89PNG\r\n\x1a\n") };
const audio: ContentBlock = { type: "audio", mimeType: "audio/wav", data: base64("RIFF\x04\0\0\0WAVE") };
const resource: ContentBlock = {
  type: "resource",
  resource: { uri: "test://notes", mimeType: "text/plain", text: "Some notes." },
};

const tool = (name: string, run: FixtureTool["run"], more?: Partial<FixtureTool>): FixtureTool => ({
  name,
  description: `The conformance suite's ${name}.`,
  run,
  ...more,
});

const form = { message: "Who?", requestedSchema: { type: "object" as const, properties: {} } };
const prompt = { messages: [], maxTokens: 1 };

function asks(revision: Revision, what: "sampling" | "input"): FixtureTool["run"] {
  const request = what === "sampling" ? inputRequired.createMessage(prompt) : inputRequired.elicit(form);
  if (revision === "2026-07-28") return () => inputRequired({ inputRequests: { request } }) as never;
  return (_, { mcpReq }) => mcpReq.send(request).then(() => says("It was answered."));
}

const reportsProgress: FixtureTool["run"] = async (_, { mcpReq: { _meta, notify } }) => {
  const progressToken = _meta?.progressToken;
  for (const progress of progressToken === undefined ? [] : [0, 50, 100]) {
    await notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
    await sleep(50);
  }
  return says("Finished.");
};

const everyKeyword = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object" as const,
  $defs: { address: { $anchor: "address", type: "object" } },
  properties: { address: { $ref: "#/$defs/address" }, collect: { type: "boolean" } },
  allOf: [{ anyOf: [{ required: ["address"] }, { required: ["collect"] }] }],
  if: { required: ["collect"] },
  // oxlint-disable-next-line unicorn/no-thenable -- a keyword of JSON Schema
  then: { maxProperties: 1 },
  else: { required: ["address"] },
  additionalProperties: false,
};

/**
 * The tools of each profile. The suite calls fixed names such as `test_simple_text`, which is how the gateway lists
 * `simple_text` of a profile named `test`, so nothing has to be renamed on the way.
 */
export function fixtureTools(revision: Revision): Record<string, FixtureTool[]> {
  const mirrored = { region: { type: "string", "x-mcp-header": "Region" } };
  return {
    test: [
      tool("simple_text", () => says("Plain words.")),
      tool("image_content", () => ({ content: [image] })),
      tool("audio_content", () => ({ content: [audio] })),
      tool("embedded_resource", () => ({ content: [resource] })),
      tool("multiple_content_types", () => ({ content: [...says("Both:").content, image, resource] })),
      tool("error_handling", () => ({ ...says("This tool always fails."), isError: true })),
      tool("tool_with_progress", reportsProgress),
      tool("reconnection", () => sleep(1500).then(() => says("Slow enough to be streamed."))),
      tool("logging_tool", async (_, { mcpReq }) => {
        await mcpReq.log("info", "A line that nobody asked for.");
        return says("Logged.");
      }),
      tool("mirrored", undefined, { inputSchema: { type: "object", properties: mirrored } }),
      tool("sampling", asks(revision, "sampling")),
      tool("missing_capability", asks(revision, "sampling")),
      tool("elicitation", asks(revision, "input")),
      tool("streaming_elicitation", asks(revision, "input")),
    ],
    json: [tool("schema_2020_12_tool", undefined, { inputSchema: everyKeyword })],
  };
}
