import { z } from "zod";
import { operation } from "../operation.ts";
import { jsonObject, label, page, paging } from "../records/common.ts";
import { mandateStatus } from "../records/mandate.ts";
import { upstreamStatus, upstreamTool } from "../records/tool.ts";
import { ownMandateRef, readerOrHolder, repo } from "./mandates.ts";

export const gatewayOperations = {
  mandate_tools: operation({
    summary:
      "Lists or searches the tools that a mandate permits, with their input schemas: your own, or those of " +
      "the `mandate_id` that you were given. Call one with mandate_call. `upstreams` names any that is failing.",
    input: z.strictObject({
      ...ownMandateRef,
      query: z
        .string()
        .max(200)
        .optional()
        .describe("Words to find in names and descriptions. Best match first."),
      ...paging,
    }),
    output: page(upstreamTool).extend({
      mandate_id: z.string().describe("The mandate's uid."),
      mandate: z.object({ id: z.string(), runtimeStatus: mandateStatus, profiles: z.array(z.string()) }),
      upstreams: z.array(upstreamStatus),
    }),
    access: readerOrHolder,
    readOnly: true,
    route: "GET /api/mandate/tools",
    toolset: "mandate",
  }),
  mandate_call: operation({
    summary:
      "Calls a tool under a mandate: your own, or the `mandate_id` that you were given. The result is the " +
      "tool's own. Find names and schemas with mandate_tools. On `approval_required`, use mandate_wait.",
    input: z.strictObject({
      ...ownMandateRef,
      name: z.string().min(1).max(1000).describe("The tool's name, as mandate_tools lists it."),
      arguments: jsonObject.default({}),
    }),
    output: z.looseObject({
      content: z.array(jsonObject),
      structuredContent: z.unknown().optional(),
      isError: z.boolean().optional(),
    }),
    access: { mandate: true, holder: true },
    readOnly: false,
    carriesToolCall: true,
    route: "POST /api/mandate/calls",
    toolset: "mandate",
  }),
  profile_tools: operation({
    summary:
      "Lists every tool of a registered HTTP profile, under no mandate, to help write a policy for it.",
    input: z.strictObject({
      repo,
      name: label,
      timeout_ms: z.int().min(1).max(55_000).default(10_000),
    }),
    output: page(upstreamTool),
    access: { key: ["admin"], session: "owner" },
    readOnly: true,
    route: "GET /api/profiles/:name/tools",
  }),
};
