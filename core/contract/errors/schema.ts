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
} as const satisfies ErrorSpecs;
