import type { ErrorSpecs } from "./spec.ts";

const mayHaveRun = ["The call may have taken effect. Check before you repeat it."];
const tellAPerson = ["Report this to the person you work for."];

export const gatewayErrors = {
  unknown_tool: {
    status: 404,
    message: "No tool has that name.",
    nextActions: ["List the tools again, or search them with mandate_tools."],
  },
  profile_not_http: {
    status: 400,
    message: "This profile has no HTTP upstream. Stdio upstreams are served by `switchboard mcp`.",
  },
  call_cancelled: { status: 409, message: "The caller cancelled the call." },
  call_already_made: {
    status: 409,
    message: "A call with this idempotency key was already made, and is not made again.",
    nextActions: mayHaveRun,
  },
  upstream_unreachable: { status: 502, message: "The upstream could not be reached." },
  upstream_unauthorized: {
    status: 502,
    message: "The upstream refused the profile's credential.",
    nextActions: tellAPerson,
  },
  upstream_error: { status: 502, message: "The upstream answered with an error." },
  upstream_invalid_reply: { status: 502, message: "The upstream's reply could not be used." },
  upstream_needs_input: {
    status: 502,
    message: "The upstream asked for sampling or input, which Switchboard does not relay.",
    nextActions: tellAPerson,
  },
  upstream_timeout: { status: 504, message: "The upstream did not answer in time." },
} as const satisfies ErrorSpecs;
