import type { ErrorSpecs } from "./spec.ts";

export const oauthErrors = {
  oauth_failed: { status: 502, message: "The upstream's OAuth sign-in did not work." },
  oauth_attempt_not_found: {
    status: 404,
    message: "That attempt to connect has ended or expired. Start again.",
  },
} as const satisfies ErrorSpecs;
