import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

const entry = "node_modules/wrangler/bin/wrangler.js";

/** A step that did not work, with words for the person who deploys. */
export class DeployError extends Error {}

function failed(args: string[], said = ""): DeployError {
  return new DeployError(`\`wrangler ${args.slice(0, 3).join(" ")}\` failed.${said && `\n${said.trim()}`}`);
}

/** Shows wrangler's own output, and lets it ask its own questions. */
export async function runWrangler(args: string[], env: Record<string, string> = {}): Promise<void> {
  const child = spawn(process.execPath, [entry, ...args], {
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  const [code] = await once(child, "close");
  if (code !== 0) throw failed(args);
}

/** For a command that prints JSON. */
export async function askWrangler(args: string[]): Promise<unknown> {
  const env = { ...process.env, WRANGLER_HIDE_BANNER: "true", NO_COLOR: "1" };
  const child = spawn(process.execPath, [entry, ...args], { stdio: ["ignore", "pipe", "pipe"], env });
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  if (code !== 0) throw failed(args, stderr || stdout);
  return JSON.parse(stdout);
}
