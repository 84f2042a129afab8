import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { SwitchboardError } from "../../core/contract/errors/index.ts";

const timeoutMs = 10 * 60_000;

/** Runs git without a shell, a prompt or hooks: a hook may be the branch's own file, and this process has a key. */
export async function git(cwd: string, args: string[], signal?: AbortSignal): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("SWITCHBOARD_"));
  const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: "0" };
  const options = { cwd, env, signal, timeout: timeoutMs, maxBuffer: 64 * 1024 * 1024 };
  try {
    return (
      await promisify(execFile)("git", ["-c", "core.hooksPath=/dev/null", ...args], options)
    ).stdout.trim();
  } catch (error) {
    const said = error instanceof Error && "stderr" in error && String(error.stderr).trim();
    throw new SwitchboardError("worktree_failed", `git failed: ${said || String(error)}`);
  }
}

export function gitSucceeds(cwd: string, args: string[]): Promise<boolean> {
  return git(cwd, args).then(
    () => true,
    () => false,
  );
}

/** The commit that a full ref or a hash names, if there is one. */
export function commitOf(cwd: string, name: string): Promise<string | undefined> {
  return git(cwd, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]).catch(
    () => undefined,
  );
}

export function contains(cwd: string, tip: string, commit: string): Promise<boolean> {
  return gitSucceeds(cwd, ["merge-base", "--is-ancestor", commit, tip]);
}
