import { z } from "zod";
import { jsonObject, timestamp } from "./common.ts";
import { gateInfo } from "./mandate.ts";

export const mcpErrorCode = z.enum([
  "denied",
  "approval_required",
  "approval_denied",
  "approval_expired",
  "expired",
  "closed",
  "branch_mismatch",
  "missing_secret",
  "budget_exceeded",
  "frozen",
  "invalid_request",
  "runtime_error",
]);
export type McpErrorCode = z.infer<typeof mcpErrorCode>;

export const mcpError = z.object({
  schemaVersion: z.literal("switchboard.mcp-error.v1"),
  code: mcpErrorCode,
  message: z.string(),
  nextActions: z.array(z.string()),
  mandateId: z.string().optional(),
  toolName: z.string().optional(),
  approvalRequestId: z.string().optional(),
});

/** The body of a failed tool call, as text and as `structuredContent`. */
export const toolFailure = z.object({
  ok: z.literal(false),
  code: z.string().describe("From the table of errors. `mcpError.code` is its class."),
  message: z.string(),
  error: z.string().describe("The same as `message`."),
  nextActions: z.array(z.string()),
  details: jsonObject.optional(),
  mcpError,
  request_id: z.string().optional().describe("For mandate_wait."),
  approvalRequired: z
    .object({
      approvalRequestId: z.string(),
      mandateId: z.string(),
      mandateUid: z.string(),
      repoPath: z.string(),
      branch: z.string(),
      task: z.string(),
      agentRole: z.string(),
      toolName: z.string(),
      ...gateInfo,
      approvalGatePattern: z.string(),
      expiresAt: timestamp,
    })
    .optional(),
});
export type ToolFailure = z.infer<typeof toolFailure>;
