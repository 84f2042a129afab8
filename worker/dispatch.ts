import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import { type Failure, SwitchboardError } from "../core/contract/errors/index.ts";
import type { Operation } from "../core/contract/operation.ts";
import { type OperationName, operations } from "../core/contract/operations/index.ts";
import { parseInput } from "../core/contract/parse-input.ts";
import { type Access, type Principal, describeAccess, mayCall } from "../core/contract/principal.ts";
import { digestJson } from "../core/digest.ts";
import { logError } from "../durable-objects/kernel/log-error.ts";
import type { Idempotency } from "../durable-objects/kernel/transaction.ts";
import { loadKeyring } from "./auth/keyring.ts";
import type { Context } from "./context.ts";
import { handlers } from "./handlers/index.ts";

const idempotencyKey = z.object({ idempotency_key: z.string().min(1).max(255) });

interface AnyHandler {
  handle(context: Context, input: unknown): Promise<Record<string, unknown>>;
}

export function authorise(principal: Principal, access: Access, what: string): void {
  if (mayCall(principal, access)) return;
  throw new SwitchboardError("forbidden", `${what} needs ${describeAccess(access)}.`);
}

async function idempotencyOf(
  context: Context,
  name: string,
  key: unknown,
  input: unknown,
): Promise<Idempotency> {
  const chosen = parseInput(idempotencyKey, { idempotency_key: key }).idempotency_key;
  const { digest } = (await loadKeyring(context.env)).named("1");
  return {
    key: digestJson([context.workspace, context.principal.id, name, chosen]),
    inputHash: bytesToHex(hmac(sha256, digest, utf8ToBytes(digestJson(input)))),
  };
}

/** The one path into every operation, from REST and MCP alike: authorise, validate, handle. */
export async function dispatch(
  context: Context,
  name: OperationName,
  rawInput: unknown,
  key?: unknown,
): Promise<Record<string, unknown>> {
  const operation: Operation = operations[name];
  authorise(context.principal, operation.access, name);
  const input = parseInput(operation.input, rawInput);
  const keyed = key !== undefined && !operation.readOnly;
  const idempotency = keyed ? await idempotencyOf(context, name, key, input) : undefined;
  const handler: AnyHandler = { handle: handlers[name] };
  return handler.handle({ ...context, idempotency }, input);
}

/** An unexpected error is logged and never shown, as its text could hold anything. */
export function toFailure(error: unknown): Failure {
  if (error instanceof SwitchboardError) return error.toFailure();
  logError("request", error);
  return new SwitchboardError("internal_error").toFailure();
}
