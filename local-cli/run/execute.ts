import { type ChildProcess, spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { type Relayed, relayOutput } from "./relay-output.ts";

export interface Execution {
  path: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  secrets: string[];
}

export interface Outcome {
  exitCode: number;
  stdout: Relayed;
  stderr: Relayed;
}

const relayedSignals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2"] as const;
const drainMs = 1000;

/** As a shell would report it. */
export function exitCodeOf({ exitCode, signalCode }: ChildProcess): number {
  return exitCode ?? 128 + (signalCode ? constants.signals[signalCode] : 0);
}

/**
 * Runs a program to its end, without a shell. Its stdin is ours, and so are its signals. With `quiet`, its output
 * is only kept, and not passed on.
 */
export async function execute(
  { path, args, cwd, env, secrets }: Execution,
  quiet: boolean,
): Promise<Outcome> {
  const child = spawn(path, args, { cwd, env, stdio: ["inherit", "pipe", "pipe"] });
  const output = Promise.all([
    relayOutput(child.stdout, quiet ? undefined : process.stdout, secrets),
    relayOutput(child.stderr, quiet ? undefined : process.stderr, secrets),
  ]);
  const exited = new Promise<number>((resolve, reject) => {
    child.on("error", (error) =>
      reject(new SwitchboardError("run_failed", `${path} could not be run (${error.message}).`)),
    );
    child.on("exit", () => resolve(exitCodeOf(child)));
  });

  // What the command started may outlive it and hold its pipes. After a signal, that is not waited for.
  const letGo = () =>
    setTimeout(() => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy()), drainMs).unref();
  const relay = (signal: NodeJS.Signals): void => {
    // A terminal sends these to the command itself, and many programs take a second one as "abort now".
    const isTyped = isatty(0) && (signal === "SIGINT" || signal === "SIGQUIT");
    if (!isTyped) child.kill(signal);
    exited.then(letGo, () => {});
  };
  for (const signal of relayedSignals) process.on(signal, relay);
  try {
    const [exitCode, [stdout, stderr]] = await Promise.all([exited, output]);
    return { exitCode, stdout, stderr };
  } finally {
    for (const signal of relayedSignals) process.off(signal, relay);
  }
}
