import { z } from "zod";
import { operation } from "../operation.ts";
import { label, timestamp, waitTimeout } from "../records/common.ts";
import { repo } from "./mandates.ts";

const admin = { key: ["admin"], session: "owner" } as const;

export const oauthOperations = {
  profile_connect: operation({
    summary:
      "Starts connecting a profile's HTTP upstream by OAuth. A person opens `url` and signs in there; " +
      "the tokens are then stored as a secret and refreshed as needed.",
    input: z.strictObject({
      repo,
      name: label,
      scope: z.string().max(2000).optional().describe("What to ask for, if not what the upstream suggests."),
      client_id: z
        .string()
        .min(1)
        .max(2000)
        .optional()
        .describe("For an upstream that registers no clients itself."),
      client_secret: z.string().min(1).max(2000).optional(),
    }),
    output: z.object({
      attempt_id: z.string(),
      url: z.string(),
      redirect_uri: z.string(),
      expires_at: timestamp,
    }),
    access: admin,
    readOnly: false,
    route: "POST /api/profiles/:name/connection",
  }),
  profile_connect_wait: operation({
    summary: "Waits for the person to finish signing in at the upstream. A refusal or an expiry is an error.",
    input: z.strictObject({ attempt_id: label, timeout_ms: waitTimeout }),
    output: z.object({
      status: z.enum(["pending", "connected"]),
      secret_ref: z.string().describe("Where the tokens are. Removing this secret disconnects the profile."),
    }),
    access: admin,
    readOnly: true,
    route: "GET /api/connections/:attempt_id",
  }),
};
