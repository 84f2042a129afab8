import { DrizzleQueryError } from "drizzle-orm";

/** Logs one line of JSON. A failed query's own message lists its parameters, so only its cause is kept. */
export function logError(where: string, error: unknown, requestId?: string): void {
  const cause = error instanceof DrizzleQueryError ? error.cause : error;
  const text = cause instanceof Error ? (cause.stack ?? cause.message) : String(cause);
  console.error(JSON.stringify({ level: "error", request_id: requestId, where, error: text }));
}
