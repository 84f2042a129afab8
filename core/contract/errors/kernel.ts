import type { ErrorSpecs } from "./spec.ts";

export const kernelErrors = {
  invalid_json: { status: 400, message: "The request body is not valid JSON." },
  invalid_input: { status: 400, message: "The input does not fit this operation." },
  limit_exceeded: { status: 400, message: "The request is past a limit." },
  too_large: { status: 413, message: "The request is past a size limit." },
  unauthenticated: {
    status: 401,
    message: "This needs a credential. Send one as `Authorization: Bearer TOKEN`.",
  },
  invalid_token: { status: 401, message: "The token is malformed or was not signed by this deployment." },
  credential_revoked: {
    status: 401,
    message: "This credential was revoked or has expired.",
    nextActions: ["Stop, and report this to the person you work for."],
  },
  forbidden: { status: 403, message: "This credential may not do that." },
  unknown_operation: { status: 404, message: "No operation has that name. /api/openapi.json lists them." },
  not_found: { status: 404, message: "Nothing is at that address." },
  name_taken: { status: 409, message: "That name is in use." },
  idempotency_conflict: {
    status: 409,
    message: "This idempotency key was already used with other input. Use a new key for a new request.",
  },
  key_not_found: { status: 404, message: "No such key.", nextActions: ["switchboard keys list"] },
  invalid_setting: { status: 400, message: "No such setting.", nextActions: ["switchboard settings list"] },
  decision_not_found: { status: 404, message: "No such decision.", nextActions: ["switchboard decisions"] },
  already_decided: { status: 409, message: "That decision is no longer pending." },
  rate_limited: { status: 429, message: "This credential is past its rate limit. Wait, then try again." },
  internal_error: { status: 500, message: "Switchboard failed unexpectedly. Its log has the cause." },
  not_configured: {
    status: 503,
    message: "SWITCHBOARD_ROOT_KEY is missing or shorter than 32 characters, so this Worker does not serve.",
  },
  snapshot_stale: { status: 503, message: "The workspace's settings could not be read in time. Try again." },
  busy: { status: 503, message: "Too many changes are being made at once. Try again." },
  server_unreachable: {
    status: 503,
    message: "The control plane did not answer.",
    nextActions: ["switchboard start"],
  },
} as const satisfies ErrorSpecs;
