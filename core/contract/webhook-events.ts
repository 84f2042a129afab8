/** What a webhook can take. It is apart from the schemas so that a browser can list them without zod. */
export const webhookEventTypes = [
  "work.available",
  "work.unclaimed",
  "decision.pending",
  "message.delivered",
  "run.completed",
  "run.failed",
  "run.cancelled",
  "mandate.closed",
] as const;
