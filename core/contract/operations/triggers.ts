import { z } from "zod";
import { operation } from "../operation.ts";
import { jsonObject, label, page, paging } from "../records/common.ts";
import {
  plannedRun,
  requestedMandate,
  trigger,
  triggerDelivery,
  triggerMandate,
  triggerRules,
  triggerState,
} from "../records/trigger.ts";
import { hookName } from "../records/webhook.ts";
import { repo } from "./mandates.ts";

const admin = { key: ["admin"], session: "owner" } as const;
const reader = { key: ["read", "admin"], session: "viewer" } as const;
const named = { trigger: label.describe("Its name or id.") };

export const triggerOperations = {
  trigger_create: operation({
    summary:
      "Ties a URL to a published harness, and authorises the mandate of every run that it will start. " +
      "A key needs `harness` too, and `grant` for a mandate. The secret is shown only here.",
    input: z.strictObject({
      name: hookName,
      harness: label.describe("Its name or id. Each run takes the version that was published last."),
      ...triggerRules.shape,
      mandate: requestedMandate.optional().describe("Default: what the harness's roles ask for, if any do."),
      default_repo: repo.optional().describe("The mandate's repo, unless `mandate.repos` is given."),
      secret: z.string().min(16).max(1024).optional().describe("For a sender that chooses its own."),
    }),
    output: triggerState.extend({ secret: z.string() }),
    access: admin,
    readOnly: false,
    route: "POST /api/triggers",
  }),
  trigger_list: operation({
    summary: "Lists the inbound triggers, each with what it has used of its daily caps.",
    input: z.strictObject({}),
    output: page(triggerState),
    access: reader,
    readOnly: true,
    route: "GET /api/triggers",
  }),
  trigger_test: operation({
    summary: "Says what a payload would do now: the verdict, the input and the mandate. It starts nothing.",
    input: z.strictObject({
      ...named,
      payload: jsonObject,
      event: label.optional().describe("The X-GitHub-Event header. Default: one that the trigger takes."),
    }),
    output: z.object({
      trigger_id: z.string(),
      name: z.string(),
      harness: z.string(),
      matched: z.boolean().describe("Whether it passed `events` and `filter`."),
      verdict: z.enum(["ping", "filtered", "refused", "skipped", "capped", "queue", "replace", "start"]),
      reason: z.string().nullable(),
      ...plannedRun.shape,
      title: plannedRun.shape.title.nullable(),
      input: plannedRun.shape.input.nullable(),
      mandate: triggerMandate
        .omit({ repos: true, branches: true })
        .extend({ repo: z.string(), branch: z.string() })
        .nullable(),
    }),
    access: reader,
    readOnly: true,
    route: "POST /api/triggers/:trigger/test",
  }),
  trigger_deliveries: operation({
    summary: "Lists what a trigger has received, newest first, and what became of each delivery.",
    input: z.strictObject({ ...named, ...paging }),
    output: page(triggerDelivery),
    access: reader,
    readOnly: true,
    route: "GET /api/triggers/:trigger/deliveries",
  }),
  trigger_remove: operation({
    summary: "Removes a trigger and drops its queue. Runs that it has started go on.",
    input: z.strictObject(named),
    output: trigger,
    access: admin,
    readOnly: false,
    route: "DELETE /api/triggers/:trigger",
  }),
};
