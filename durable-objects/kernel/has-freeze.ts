import { sql } from "drizzle-orm";
import { d1 } from "./d1.ts";
import type { Env } from "./env.ts";

/** For what an object tells agents by itself, with no call to bring the Worker's snapshot. */
export async function hasFreeze(env: Env, workspace: string): Promise<boolean> {
  // The table is declared in the Worker, which objects cannot import.
  return (await d1(env).all(sql`select 1 from freezes where workspace = ${workspace}`)).length > 0;
}
