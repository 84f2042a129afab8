import type { ErrorSpecs } from "./spec.ts";

export const webhookErrors = {
  webhook_not_found: { status: 404, message: "No such webhook.", nextActions: ["switchboard webhooks list"] },
  delivery_not_found: {
    status: 404,
    message: "No such delivery.",
    nextActions: ["switchboard webhooks deliveries NAME"],
  },
  trigger_not_found: { status: 404, message: "No such trigger.", nextActions: ["switchboard triggers list"] },
  invalid_trigger: { status: 400, message: "The trigger cannot work as written." },
  invalid_signature: { status: 401, message: "The delivery is not signed with this trigger's secret." },
  payload_refused: { status: 400, message: "The payload asks for what the trigger does not permit." },
} as const satisfies ErrorSpecs;
