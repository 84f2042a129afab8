import { and, eq, isNull } from "drizzle-orm";
import type { RunProgress, RunWait } from "../../core/contract/records/run.ts";
import { hasRole } from "../../core/harness/run/access.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { credentials } from "../auth/d1-tables.ts";
import type { Context } from "../context.ts";

/** Says of each wait for a claim who could make it, since a role that nobody has is a common reason to be stuck. */
export async function nameAgents<View extends RunProgress>(
  { env, workspace }: Context,
  run: View,
): Promise<View> {
  if (!run.waiting_for.some((wait) => wait.kind === "claim")) return run;
  const enrolled = await d1(env)
    .select({ name: credentials.name, grants: credentials.grants })
    .from(credentials)
    .where(
      and(eq(credentials.workspace, workspace), eq(credentials.kind, "agent"), isNull(credentials.revokedAt)),
    )
    .orderBy(credentials.name);

  function named(wait: RunWait): RunWait {
    const { kind, role_key: role, message } = wait;
    if (kind !== "claim" || role === undefined) return wait;
    const agents = enrolled
      .filter(({ grants }) => grants.kind === "agent" && hasRole(grants.roles, run.harness, role))
      .map(({ name }) => name);
    return { ...wait, agents, message: agents.length > 0 ? message : `${message} No agent has this role.` };
  }
  return { ...run, waiting_for: run.waiting_for.map(named) };
}
