import { spawnSync } from "node:child_process";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { asBridgeEntry, type BridgeEntry } from "../clients/bridge-entry.ts";
import { parseServers, readClientText, withServer } from "../clients/server-entries.ts";
import { writeWithBackup } from "../config/backups.ts";
import { oneLine } from "../output/harmless.ts";
import { removeWithEmptyFolders } from "./remove-file.ts";
import type { Target } from "./target.ts";

/** Switchboard's entry among a client's servers. */
export interface Registration {
  name: string;
  entry: BridgeEntry;
  /** Undefined when the entry serves mandates only. */
  agent: string | undefined;
}

export function flagOf({ args }: BridgeEntry, flag: string): string | undefined {
  if (args.includes(flag)) return args[args.indexOf(flag) + 1];
  return args.find((arg) => arg.startsWith(`${flag}=`))?.slice(flag.length + 1);
}

export function serversOf({ servers }: Target): Map<string, unknown> {
  return parseServers(servers, readClientText(servers.path) ?? "").servers;
}

export function registrationOf(target: Target): Registration | undefined {
  const found = [...serversOf(target)].flatMap(([name, value]) => {
    const entry = asBridgeEntry(value);
    return entry ? [{ name, entry, agent: flagOf(entry, "--agent") }] : [];
  });
  return found.find(({ agent }) => agent) ?? found[0];
}

/** Runs `claude mcp VERB --scope SCOPE …`, and returns what it said if it failed. */
export function claudeMcp({ folder, scope }: Target, verb: string, ...args: string[]): string | undefined {
  const options = { cwd: folder, encoding: "utf8", timeout: 60_000 } as const;
  const { status, error, stderr, stdout } = spawnSync(
    "claude",
    ["mcp", verb, "--scope", scope, ...args],
    options,
  );
  if (status === 0) return undefined;
  return `claude mcp ${verb} failed: ${oneLine(error?.message ?? (stderr || stdout).trim(), 300)}`;
}

function addThroughClaude(target: Target, name: string, entry: unknown): string | undefined {
  const bridge = asBridgeEntry(entry);
  // `add` has no flags for an entry's other settings, such as its time-out.
  if (!bridge || Object.keys(bridge).some((key) => !["type", "command", "args", "env"].includes(key))) {
    return claudeMcp(target, "add-json", name, JSON.stringify(entry));
  }
  const env = Object.entries(bridge.env ?? {}).flatMap(([key, value]) => [
    "--env",
    `${key}=${String(value)}`,
  ]);
  return claudeMcp(target, "add", name, ...env, "--", bridge.command, ...bridge.args);
}

/** Claude Code rewrites its own file while it runs, so only its CLI may change that one. */
function registerThroughClaude(target: Target, name: string, entry: BridgeEntry | undefined): void {
  const before = serversOf(target).get(name);
  // `add` refuses a name that exists, and `remove` one that does not.
  const notRemoved = claudeMcp(target, "remove", name);
  if (notRemoved && before) throw new SwitchboardError("agent_install_failed", notRemoved);
  const notAdded = entry && addThroughClaude(target, name, entry);
  if (!notAdded) return;
  const lost = before && addThroughClaude(target, name, before);
  throw new SwitchboardError(
    "agent_install_failed",
    `${notAdded}${lost ? ` The earlier "${name}" entry could not be put back.` : ""}`,
  );
}

/** Sets the entry, or with undefined removes it. */
export function register(
  configDir: string,
  target: Target,
  name: string,
  entry: BridgeEntry | undefined,
): void {
  if (target.scope !== "project") return registerThroughClaude(target, name, entry);
  const { path } = target.servers;
  const text = withServer(target.servers, readClientText(path) ?? "", name, entry);
  writeWithBackup(configDir, path, text, "messaging");
  if (["", '{"mcpServers":{}}'].includes(text.replaceAll(/\s/g, "")))
    removeWithEmptyFolders(path, target.folder);
}
