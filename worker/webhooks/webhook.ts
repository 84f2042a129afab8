import type { WebhookRow } from "../../durable-objects/webhook/d1-tables.ts";
import type { Endpoint } from "../../durable-objects/webhook/post.ts";
import { WebhookObject } from "../../durable-objects/webhook/webhook-object.ts";
import { openEndpoint } from "./store.ts";

export class Webhook extends WebhookObject {
  protected override endpointOf(row: WebhookRow): Promise<Endpoint> {
    return openEndpoint(this.env, row);
  }
}
