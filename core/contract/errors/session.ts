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
  person_not_found: { status: 404, message: "No such person.", nextActions: ["switchboard people list"] },
  last_owner: { status: 409, message: "A workspace must keep one owner." },
  invitation_not_found: { status: 404, message: "The invitation has been used, withdrawn or has expired." },
  passkey_not_found: { status: 404, message: "This passkey is not known here." },
  passkey_refused: { status: 400, message: "The passkey's answer could not be verified." },
  passkey_needs_host_name: {
    status: 400,
    message: "Passkeys work at a host name, not at an IP address. On this machine, use localhost.",
  },
  login_not_found: {
    status: 404,
    message: "No login waits under that code. It may have been answered, or have expired.",
  },
  login_denied: { status: 403, message: "The login was refused in the browser." },
  root_key_required: {
    status: 403,
    message: "Only the root key may do this from a terminal, and it is not here.",
    nextActions: ["Give that control plane's root key as SWITCHBOARD_TOKEN."],
  },
  workspace_not_found: {
    status: 404,
    message: "No such workspace.",
    nextActions: ["switchboard workspaces list"],
  },
} as const satisfies ErrorSpecs;
