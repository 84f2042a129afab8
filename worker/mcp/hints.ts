import type { Context } from "../context.ts";

/** Added to each result and failure of Switchboard's own tools, and asked for at each listing. It never throws. */
export async function hintsFor(_context: Context): Promise<Record<string, unknown>> {
  return {};
}
