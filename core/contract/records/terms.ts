import { z } from "zod";
import { withheldTool } from "./brakes.ts";
import { approvalRequest, mandate, missingSecretRef, policy } from "./mandate.ts";
import { profile } from "./profile.ts";

/** What a local process needs to list a mandate's tools and start its upstreams. It grants nothing. */
export const terms = z.object({
  mandate,
  policies: z
    .array(policy.omit({ profiles: true }))
    .describe("The mandate's and its ancestors', root first."),
  waivers: z
    .array(approvalRequest.pick({ toolName: true, profileRevision: true, approvalGatePattern: true }))
    .describe("Gates that a person has opened for a whole tool."),
  withheld: z.array(withheldTool).describe("As of each upstream's last listing."),
  namespaces: z.array(z.string()).describe("Of all the repo's profiles. Tool names depend on them."),
  profiles: z
    .array(
      profile.extend({
        secrets_revision: z.string().describe("Changes when a secret of its upstream is set or removed."),
        missing_secrets: z.array(missingSecretRef).describe("Of its upstream."),
      }),
    )
    .describe("The mandate's registered profiles. An HTTP upstream is left out of the definition."),
});
export type Terms = z.infer<typeof terms>;
