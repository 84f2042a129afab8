// Installs the real clients, then tests them where only loopback exists. Arguments go to vitest, such as `-t woken`.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { projectRoot } from "../support/cli.ts";
import { clientPrograms } from "./programs.ts";

if (process.platform !== "linux") {
  console.error("These tests run only in a network namespace, which takes Linux.");
  process.exit(1);
}
clientPrograms();

// The process namespace ends with its first process, and takes along any hook or bridge that a client left behind.
const namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"];
const config = join(import.meta.dirname, "vitest.config.ts");
const vitest = [join(projectRoot, "node_modules/vitest/vitest.mjs"), "run", "--config", config];
const script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"';
const { status, error } = spawnSync(
  "unshare",
  [...namespaces, "sh", "-c", script, "sh", process.execPath, ...vitest, ...process.argv.slice(2)],
  { cwd: projectRoot, stdio: "inherit" },
);
if (error) console.error(`These tests need \`unshare\`, from util-linux: ${error.message}`);
process.exitCode = status ?? 1;
