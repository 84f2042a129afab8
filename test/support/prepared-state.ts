// A first start boots the runtime twice, to make the tables and the key in private. Under vitest one server
// does that for the whole run, and the first server of each file begins from a copy of what it left. Any further
// server of the file makes its own, so no two that a test compares have the same keys.
import { cpSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { temporaryFolder } from "./cli.ts";

let offered: string | undefined;

/** vitest's global set-up. Its workers inherit the variable. */
export function setup() {
  const folder = temporaryFolder();
  process.env.SWITCHBOARD_TEST_PREPARED = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}

export function offerPreparedState(): void {
  offered = process.env.SWITCHBOARD_TEST_PREPARED;
}

/** Fills `configDir` if a copy is on offer. `prepare` must leave a stopped server's state in `configDir`. */
export async function takePreparedState(configDir: string, prepare: () => Promise<void>): Promise<void> {
  const folder = offered;
  offered = undefined;
  if (!folder) return;
  const [ready, draft] = [join(folder, "ready"), join(folder, "draft")];
  if (existsSync(ready)) return cpSync(ready, configDir, { recursive: true });
  // Only one worker makes this folder. The others do without, rather than wait for it.
  if (!mkdirSync(draft, { recursive: true })) return;
  await prepare();
  cpSync(configDir, join(draft, "state"), { recursive: true });
  renameSync(join(draft, "state"), ready);
}
