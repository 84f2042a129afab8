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
const requests = {
  sampling: inputRequired.createMessage(prompt),
  input: inputRequired.elicit(form),
  roots: inputRequired.listRoots(),
};
type Wanted = keyof typeof requests;

/** What each of these tools asks its caller for. None gets past its first round, so none has a second. */
export const askingTools: Record<string, Wanted[]> = {
  sampling: ["sampling"],
  elicitation: ["input"],
  elicitation_sep1034_defaults: ["input"],
  elicitation_sep1330_enums: ["input"],
  missing_capability: ["sampling"],
  streaming_elicitation: ["input"],
  input_required_result_elicitation: ["input"],
  input_required_result_sampling: ["sampling"],
  input_required_result_list_roots: ["roots"],
  input_required_result_request_state: ["input"],
  input_required_result_multiple_inputs: ["input", "sampling", "roots"],
  input_required_result_multi_round: ["input"],
  input_required_result_tampered_state: ["input"],
  input_required_result_capabilities: ["sampling"],
  tool_with_task: ["input"],
};

/**
 * A listed name starts with its profile's and `_`, so none is `greet`. The suite skips what it would learn from the
 * other, since the gateway announces no changes under 2026-07-28.
 */
export const toolsLeftOut = ["greet", "test_trigger_tool_change"];

function asks(revision: Revision, wanted: Wanted[]): FixtureTool["run"] {
  const inputRequests = Object.fromEntries(wanted.map((what) => [what, requests[what]]));
  if (revision === "2026-07-28") return () => inputRequired({ inputRequests }) as never;
  return async (_, { mcpReq }) => {
    await Promise.all(wanted.map((what) => mcpReq.send(requests[what])));
    return says("It was answered.");
  };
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
      ...Object.entries(askingTools).map(([name, wanted]) => tool(name, asks(revision, wanted))),
    ],
    json: [tool("schema_2020_12_tool", undefined, { inputSchema: everyKeyword })],
    // The suite would have these run as tasks.
    slow: [tool("compute", () => says("Computed."))],
    failing: [tool("job", () => ({ ...says("This job always fails."), isError: true }))],
    protocol: [tool("error_job", () => Promise.reject(new Error("This job always throws.")))],
    confirm: [tool("delete", asks(revision, ["input"]))],
    multi: [tool("input", asks(revision, ["input", "sampling"]))],
  };
}
