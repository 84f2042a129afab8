import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { cliPath, type RunOptions } from "./cli.ts";
import type { TestServer } from "./server.ts";

/** Only there to catch a hang. */
export const eventually = { timeout: 60_000, interval: 40 };

/** A command that keeps running, until it ends by itself or the test does. */
export function runInBackground(
  server: TestServer,
  args: string[],
  { cwd = server.home, env, input }: RunOptions = {},
) {
  const child = spawn(process.execPath, [cliPath, ...args], { cwd, env: { ...server.env, ...env } });
  onTestFinished(() => void child.kill());
  if (input !== undefined) child.stdin.end(input);
  const running = {
    stdout: "",
    stderr: "",
    child,
    code: once(child, "close").then(() => child.exitCode),
    type: (line: string) => child.stdin.write(`${line}\n`),
    /** Waits until either stream has shown the text. */
    shows: (text: string) => expect.poll(() => running.stdout + running.stderr, eventually).toContain(text),
  };
  child.stdout.setEncoding("utf8").on("data", (text: string) => (running.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (running.stderr += text));
  return running;
}
