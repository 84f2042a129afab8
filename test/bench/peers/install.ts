import { execFile } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Bench } from "../case.ts";

/** Under root, peers may run as another user, who could not read root's home. */
const usualCache = process.getuid?.() === 0 ? "/var/cache" : join(homedir(), ".cache");
const cache = join(process.env.XDG_CACHE_HOME || usualCache, "switchboard-bench");

/** The mark is written last, so an install that was cut short is done again. */
async function install(bench: Bench, name: string, command: string, args: (folder: string) => string[]) {
  const folder = join(cache, name.replaceAll(/[^\w.]+/g, "-").replace(/^-/, ""));
  const mark = join(folder, "installed");
  if (existsSync(mark)) return folder;
  bench.progress(`installing ${name} in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(dirname(folder), { recursive: true });
  try {
    await promisify(execFile)(command, args(folder), { cwd: cache, timeout: 900_000, maxBuffer: Infinity });
  } catch (error) {
    const { code, stderr, message } = error as Error & { code?: string; stderr?: string };
    const cause = code === "ENOENT" ? `${command} is not on the PATH` : stderr?.trim().slice(-400) || message;
    throw new Error(`${name} could not be installed: ${cause}`, { cause: error });
  }
  writeFileSync(mark, "");
  return folder;
}

/** Returns the `node_modules` that holds the packages. None of their scripts is run. */
export async function installFromNpm(bench: Bench, ...packages: [string, ...string[]]): Promise<string> {
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"];
  const args = (folder: string) => ["install", "--prefix", folder, ...flags, ...packages];
  return join(await install(bench, packages[0], "npm", args), "node_modules");
}

/** Returns the `bin` that holds the program. */
export async function installFromCondaForge(bench: Bench, pinned: string): Promise<string> {
  const flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
  const args = (folder: string) => ["create", "--prefix", folder, ...flags, pinned];
  return join(await install(bench, pinned, "micromamba", args), "bin");
}
