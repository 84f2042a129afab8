import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "switchboard-tests");

/**
 * Installs one exact version from npm, once, into a folder of its own, and returns that folder's `node_modules`.
 * These packages are large and only a few commands need them, so they are not among the project's dependencies.
 */
export function outsidePackage(name: string, version: string): string {
  const folder = join(cache, `${name.replace("/", "+")}@${version}`);
  const complete = join(folder, "complete");
  if (!existsSync(complete)) {
    console.error(`Installing ${name}@${version} into ${folder}`);
    mkdirSync(folder, { recursive: true });
    const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", ["install", "--prefix", folder, ...flags, `${name}@${version}`], {
      cwd: folder,
      stdio: ["ignore", 2, 2],
    });
    writeFileSync(complete, "");
  }
  return join(folder, "node_modules");
}
