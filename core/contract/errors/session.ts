import type { ErrorSpecs } from "./spec.ts";

export const sessionErrors = {
  sign_in_link_invalid: {
    status: 410,
    message: "This sign-in link has been used or has expired.",
    nextActions: ["switchboard open"],
  },
  origin_refused: {
    status: 403,
    message: "A browser session acts only from Switchboard's own pages, and the Origin header is not theirs.",
  },
  session_not_found: { status: 404, message: "No such session." },
  workspace_not_found: { status: 404, message: "No such workspace.", nextActions: ["switchboard start"] },
} as const satisfies ErrorSpecs;
