import type { operations } from "../../core/contract/operations/index.ts";
import type { Handlers } from "../context.ts";
import { approvalHandlers } from "./approvals.ts";
import { auditHandlers } from "./audit.ts";
import { backupHandlers } from "./backup.ts";
import { brakeHandlers } from "./brakes.ts";
import { callHandlers } from "./calls.ts";
import { decisionHandlers } from "./decisions.ts";
import { definitionHandlers } from "./definition.ts";
import { evidenceHandlers } from "./evidence.ts";
import { gatewayHandlers } from "./gateway.ts";
import { mandateHandlers } from "./mandates.ts";
import { messagingHandlers } from "./messaging.ts";
import { oauthHandlers } from "./oauth.ts";
import { peopleHandlers } from "./people.ts";
import { profileHandlers } from "./profiles.ts";
import { reviewHandlers } from "./review.ts";
import { runHandlers } from "./run.ts";
import { schemaHandlers } from "./schema.ts";
import { sessionHandlers } from "./session.ts";
import { setupHandlers } from "./setup.ts";
import { storageHandlers } from "./storage.ts";
import { triggerHandlers } from "./triggers.ts";
import { webhookHandlers } from "./webhooks.ts";
import { workspaceHandlers } from "./workspace.ts";

export const handlers: Handlers<typeof operations> = {
  ...workspaceHandlers,
  ...sessionHandlers,
  ...peopleHandlers,
  ...setupHandlers,
  ...auditHandlers,
  ...storageHandlers,
  ...evidenceHandlers,
  ...backupHandlers,
  ...decisionHandlers,
  ...profileHandlers,
  ...mandateHandlers,
  ...approvalHandlers,
  ...callHandlers,
  ...brakeHandlers,
  ...gatewayHandlers,
  ...oauthHandlers,
  ...schemaHandlers,
  ...messagingHandlers,
  ...reviewHandlers,
  ...webhookHandlers,
  ...triggerHandlers,
  ...definitionHandlers,
  ...runHandlers,
};
