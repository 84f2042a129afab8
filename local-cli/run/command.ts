import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { RunPayload } from "../../core/contract/payloads/run.ts";
import { redactText } from "../../core/redact.ts";
import type { Output } from "../action.ts";
import { parseApprovalWait } from "../bridge/approval-wait.ts";
import { audited, isLapse, refuse, reportEnd } from "../bridge/local-audit.ts";
import { connect } from "../connection/connect.ts";
import { agentVariable } from "../connection/inside-agent.ts";
import type { Context } from "../context.ts";
import { lookupIn } from "../git/place.ts";
import { printNotice } from "../output/print.ts";
import { childEnvironment } from "../upstreams/child-environment.ts";
import { createKeyholder } from "../upstreams/keyholder.ts";
import { admitCommand, asRunError, type CommandRequest } from "./admit-command.ts";
import { execute } from "./execute.ts";
import { releaseEnvironment } from "./run-environment.ts";

const note =
  "Secrets are redacted by value. This is not a sandbox: the command can do whatever its credential can.";

export async function runCommand(
  context: Context,
  command: string,
  args: string[],
  options: { mandate: string; approvalWait: string },
): Promise<Output> {
  if (!command) throw new SwitchboardError("command_not_found", "The command's name is empty.");
  const waitMs = parseApprovalWait(options.approvalWait);
  const keyholder = createKeyholder(() => context.connection());
  const place = context.place();
  try {
    const call = { type: "command", command, args, cwd: context.cwd } as const;
    const held = await keyholder.hold(options.mandate, place).catch(async (error: unknown) => {
      if (!isLapse(error)) throw error;
      const lookup = { mandate_id: options.mandate, ...lookupIn(place) };
      const { mandate_id: uid } = await context.client().call("mandate_get", lookup);
      return refuse(context.client(), uid, call, error);
    });
    const client = () => connect(held.connection());
    const payload = await runAdmitted({ client, keyholder, place, call }, waitMs, context.json);
    return { json: payload, text: () => "", exitCode: payload.exitCode };
  } catch (error) {
    throw asRunError(error, options.mandate);
  }
}

/** Secrets are released only after the command has been admitted. */
async function runAdmitted(request: CommandRequest, waitMs: number, quiet: boolean): Promise<RunPayload> {
  const { client, keyholder } = request;
  const { command, args, cwd } = request.call;
  const { callId, terms, path } = await admitCommand(request, waitMs);
  const startedAt = Date.now();
  try {
    const { env: own, secrets } = await releaseEnvironment(keyholder, terms);
    const env = childEnvironment({ ...own, [agentVariable]: terms.mandate.agentRole });
    const { exitCode, stdout, stderr } = await execute({ path, args, cwd, env, secrets, quiet });
    const ok = exitCode === 0;
    const facts = {
      envKeys: Object.keys(own).sort(),
      exitCode,
      durationMs: Math.max(0, Date.now() - startedAt),
    };
    const recorded = await reportEnd(client, callId, {
      ...facts,
      status: ok ? "ok" : "error",
      error: ok ? undefined : `The command exited with code ${exitCode}.`,
      stdoutSnippet: audited(stdout.text),
      stderrSnippet: audited(stderr.text),
    });
    if (!recorded)
      printNotice("switchboard: the command's end could not be recorded, so the log shows it as unknown.");
    return {
      schemaVersion: "switchboard.run.v1",
      ok,
      mandateId: terms.mandate.id,
      command,
      args: args.map((arg) => redactText(arg, secrets)),
      cwd,
      ...facts,
      stdout: stdout.text,
      stderr: stderr.text,
      truncated: stdout.truncated || stderr.truncated,
      note,
    };
  } catch (thrown) {
    // The message of a refused `spawn` may quote a variable's value.
    const error = thrown instanceof SwitchboardError ? thrown : new SwitchboardError("run_failed");
    await reportEnd(client, callId, { status: "error", error: audited(error.message) });
    throw error;
  }
}
