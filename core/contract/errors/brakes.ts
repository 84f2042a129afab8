import type { ErrorSpecs } from "./spec.ts";

export const brakeErrors = {
  frozen: {
    status: 423,
    message: "The workspace is frozen.",
    nextActions: ["Do not work around this. Tell the person you work for, and try again once they lift it."],
  },
  budget_exceeded: { status: 403, message: "The mandate has reached a cap on its calls." },
  tool_withheld: { status: 403, message: "The tool is new or changed, and no person has accepted it." },
  tool_list_needed: {
    status: 409,
    message: "The upstream's tools have changed. Nothing was sent; list the tools, then try again.",
  },
  trimmed: { status: 410, message: "That was trimmed under the retention settings." },
  storage_full: { status: 507, message: "Storage is nearly full.", nextActions: ["switchboard storage"] },
  report_invalid: { status: 400, message: "The report does not verify." },
  report_key_unknown: { status: 400, message: "The key that signed the report is not a trusted one." },
} as const satisfies ErrorSpecs;
