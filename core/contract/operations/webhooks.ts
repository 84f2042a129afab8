import { z } from "zod";
import { operation } from "../operation.ts";
import { label, page, paging } from "../records/common.ts";
import { lease } from "../records/mandate.ts";
import {
  hookName,
  webhook,
  webhookDelivery,
  webhookEventType,
  webhookFormat,
  webhookSettings,
} from "../records/webhook.ts";

const admin = { key: ["admin"], session: "owner" } as const;
const reader = { key: ["read", "admin"], session: "viewer" } as const;
const named = { webhook: label.describe("Its name or id.") };

export const webhookOperations = {
  webhook_create: operation({
    summary: "Sends events to a URL from now on. The signing secret is shown only here, and the URL never.",
    input: z.strictObject({
      name: hookName,
      url: z.string().trim().min(1).max(4096),
      format: webhookFormat.default("standard"),
      events: z
        .array(webhookEventType)
        .min(1)
        .max(100)
        .optional()
        .describe("Default: all for `standard`; for the others, those that need a person."),
      unclaimed_after: lease.default("10m").describe("How long work waits before `work.unclaimed`."),
      link_base: z
        .url({ protocol: /^https?$/ })
        .max(400)
        .optional()
        .describe("Where links lead. Default: the origin of this request."),
    }),
    output: webhook.extend({ secret: z.string() }),
    access: admin,
    readOnly: false,
    route: "POST /api/webhooks",
  }),
  webhook_list: operation({
    summary: "Lists the outbound webhooks, each with its health.",
    input: z.strictObject({}),
    output: page(webhook),
    access: reader,
    readOnly: true,
    route: "GET /api/webhooks",
  }),
  webhook_update: operation({
    summary: "Disables a webhook, whose events then wait, or enables it and sends what waits at once.",
    input: z.strictObject({ ...named, enabled: z.boolean() }),
    output: webhook,
    access: admin,
    readOnly: false,
    route: "PATCH /api/webhooks/:webhook",
  }),
  webhook_remove: operation({
    summary: "Removes a webhook, with its log and whatever it has not sent.",
    input: z.strictObject(named),
    output: webhookSettings,
    access: admin,
    readOnly: false,
    route: "DELETE /api/webhooks/:webhook",
  }),
  webhook_test: operation({
    summary: "Sends one `webhook.test` event now, and says how the endpoint answered. It is not retried.",
    input: z.strictObject(named),
    output: webhookDelivery,
    access: admin,
    readOnly: false,
    route: "POST /api/webhooks/:webhook/test",
  }),
  webhook_deliveries: operation({
    summary: "Lists a webhook's deliveries, newest first, with their attempts.",
    input: z.strictObject({ ...named, status: webhookDelivery.shape.status.optional(), ...paging }),
    output: page(webhookDelivery),
    access: reader,
    readOnly: true,
    route: "GET /api/webhooks/:webhook/deliveries",
  }),
  webhook_redeliver: operation({
    summary: "Sends a delivery again now, under the same `webhook-id`, and says how the endpoint answered.",
    input: z.strictObject({ delivery_id: label }),
    output: webhookDelivery,
    access: admin,
    readOnly: false,
    route: "POST /api/webhook-deliveries/:delivery_id/redelivery",
  }),
};
