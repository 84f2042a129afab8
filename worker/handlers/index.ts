import type { operations } from "../../core/contract/operations/index.ts";
import type { Handlers } from "../context.ts";
import { auditHandlers } from "./audit.ts";
import { decisionHandlers } from "./decisions.ts";
import { definitionHandlers } from "./definition.ts";
import { gatewayHandlers } from "./gateway.ts";
import { messagingHandlers } from "./messaging.ts";
import { reviewHandlers } from "./review.ts";
import { runHandlers } from "./run.ts";
import { schemaHandlers } from "./schema.ts";
import { sessionHandlers } from "./session.ts";
import { workspaceHandlers } from "./workspace.ts";

// @ts-expect-error The handlers of mandates and profiles are not written yet.
export const handlers: Handlers<typeof operations> = {
  ...workspaceHandlers,
  ...sessionHandlers,
  ...auditHandlers,
  ...decisionHandlers,
  ...gatewayHandlers,
  ...schemaHandlers,
  ...messagingHandlers,
  ...reviewHandlers,
  ...definitionHandlers,
  ...runHandlers,
};
