import { and, eq, gt, inArray, or } from "drizzle-orm";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { d1 } from "../kernel/d1.ts";
import type { Env } from "../kernel/env.ts";
import { transfers } from "../transfer/d1-tables.ts";

/** A backup reads the audit copy as it stands, and a restore is still filling it. */
export async function refuseDuringTransfer(env: Env, workspace: string): Promise<void> {
  const { state, expiresAt } = transfers;
  const isUnderWay = or(
    eq(state, "committed"),
    and(inArray(state, ["arming", "cut"]), gt(expiresAt, Date.now())),
  );
  const found = await d1(env)
    .select({ state })
    .from(transfers)
    .where(and(eq(transfers.workspace, workspace), isUnderWay))
    .get();
  if (found)
    throw new SwitchboardError("busy", "A backup or a restore is under way. Try again when it has ended.");
}
