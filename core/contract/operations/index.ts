import type { z } from "zod";
import type { Operation } from "../operation.ts";
import { approvalOperations } from "./approvals.ts";
import { auditOperations } from "./audit.ts";
import { backupOperations } from "./backup.ts";
import { brakeOperations } from "./brakes.ts";
import { callOperations } from "./calls.ts";
import { decisionOperations } from "./decisions.ts";
import { definitionOperations } from "./definition.ts";
import { evidenceOperations } from "./evidence.ts";
import { gatewayOperations } from "./gateway.ts";
import { mandateOperations } from "./mandates.ts";
import { messagingOperations } from "./messaging.ts";
import { oauthOperations } from "./oauth.ts";
import { peopleOperations } from "./people.ts";
import { profileOperations } from "./profiles.ts";
import { reviewOperations } from "./review.ts";
import { runOperations } from "./run.ts";
import { schemaOperations } from "./schema.ts";
import { sessionOperations } from "./session.ts";
import { setupOperations } from "./setup.ts";
import { storageOperations } from "./storage.ts";
import { triggerOperations } from "./triggers.ts";
import { webhookOperations } from "./webhooks.ts";
import { workspaceOperations } from "./workspace.ts";

export const operations = {
  ...workspaceOperations,
  ...sessionOperations,
  ...peopleOperations,
  ...setupOperations,
  ...auditOperations,
  ...storageOperations,
  ...evidenceOperations,
  ...backupOperations,
  ...decisionOperations,
  ...profileOperations,
  ...mandateOperations,
  ...approvalOperations,
  ...callOperations,
  ...brakeOperations,
  ...gatewayOperations,
  ...oauthOperations,
  ...schemaOperations,
  ...messagingOperations,
  ...reviewOperations,
  ...webhookOperations,
  ...triggerOperations,
  ...definitionOperations,
  ...runOperations,
} satisfies Record<string, Operation>;

export type OperationName = keyof typeof operations;

/** What a caller sends. */
export type InputOf<Name extends OperationName> = z.input<(typeof operations)[Name]["input"]>;
/** What a handler receives: validated, with defaults filled in. */
export type ArgsOf<Name extends OperationName> = z.output<(typeof operations)[Name]["input"]>;
export type OutputOf<Name extends OperationName> = z.output<(typeof operations)[Name]["output"]>;

function isOperationName(name: string): name is OperationName {
  return Object.hasOwn(operations, name);
}

export const operationNames: OperationName[] = Object.keys(operations).filter(isOperationName);

/** Accepts the dotted spelling too: `work.claim` is `work_claim`. */
export function findOperationName(name: string): OperationName | undefined {
  const spelled = name.replaceAll(".", "_");
  return isOperationName(spelled) ? spelled : undefined;
}
