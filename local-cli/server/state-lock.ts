import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { SwitchboardError } from "../../core/contract/errors/index.ts";

const sqliteBusy = 5;

/**
 * Two runtimes on one folder would corrupt it. SQLite's lock is the operating system's, so unlike a pid
 * file it ends with this process and is never stale.
 */
export function lockState(configDir: string): void {
  const pidFile = join(configDir, "server.pid");
  // The wait covers a server that was killed a moment ago.
  const lock = new DatabaseSync(join(configDir, "server.lock"), { timeout: 1000 });
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    if (!(error instanceof Error && "errcode" in error && error.errcode === sqliteBusy)) throw error;
    throw new SwitchboardError(
      "state_in_use",
      `${configDir} is in use by another \`switchboard start\` (process ${readFileSync(pidFile, "utf8").trim()}). ` +
        "Use that one, stop it, or choose another folder with --config-dir.",
      { nextActions: ["switchboard status"] },
    );
  }
  writeFileSync(pidFile, `${process.ppid}\n`);
  // The listener also keeps the handle from being collected, which would drop the lock.
  process.on("exit", () => lock.close());
}
