import { z } from "zod";
import { jsonObject, risk, timestamp } from "./common.ts";

const approvalRequired = z.object({
  gateId: z.string(),
  toolPattern: z.string(),
  reason: z.string().optional(),
  risk: risk.optional(),
  labels: z.array(z.string()).optional(),
});

/** An upstream's tool, under the name that clients call it by. */
export const upstreamTool = z.object({
  name: z.string(),
  profileName: z.string(),
  namespace: z.string(),
  upstreamName: z.string(),
  title: z.string().optional(),
  description: z.string().optional(),
  inputSchema: jsonObject,
  outputSchema: jsonObject.optional(),
  annotations: jsonObject.optional(),
  _meta: z
    .looseObject({ switchboard: z.object({ approvalRequired }).optional() })
    .optional()
    .describe("Only Switchboard writes `switchboard`: an upstream's own is discarded."),
});
export type UpstreamTool = z.infer<typeof upstreamTool>;

/** How the last attempt to reach an upstream went. */
const upstreamHealth = z.object({
  status: z.enum(["ok", "failing"]),
  code: z.string().optional(),
  message: z.string().optional(),
  since: timestamp,
});
export type UpstreamHealth = z.infer<typeof upstreamHealth>;

export const upstreamStatus = upstreamHealth.partial().extend({
  profileName: z.string(),
  status: z
    .enum(["ok", "failing", "untried", "local"])
    .describe("`local`: no HTTP upstream. `switchboard mcp` and `switchboard run` serve such a profile."),
});
export type UpstreamStatus = z.infer<typeof upstreamStatus>;
