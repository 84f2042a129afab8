import type { ErrorSpecs } from "./spec.ts";

export const schemaErrors = {
  invalid_schema: { status: 400, message: "That is not a JSON Schema that Switchboard can use." },
  contract_violation: {
    status: 400,
    message: "The data does not fit its contract.",
    nextActions: ["Correct the data at the paths named, and send it again."],
  },
  contract_not_found: {
    status: 404,
    message: "No such contract.",
    nextActions: ["switchboard contracts list"],
  },
  contract_builtin: {
    status: 409,
    message: "A built-in contract cannot be changed or removed. Save your own under another name.",
  },
  agent_token_missing: { status: 401, message: "No token is saved for that agent." },
  agent_install_failed: { status: 409, message: "The agent could not be connected to its client." },
  reviewer_unavailable: {
    status: 424,
    message: "The `claude` CLI is not on PATH, so there is nothing to review with.",
    nextActions: ["Install Claude Code and sign in, or give the Worker an ANTHROPIC_API_KEY."],
  },
} as const satisfies ErrorSpecs;
