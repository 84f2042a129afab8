import { statSync } from "node:fs";
import { resolve } from "node:path";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Mandate } from "../../core/contract/records/mandate.ts";
import type { Profile } from "../../core/contract/records/profile.ts";
import { type UpstreamIdentity, upstreamError } from "../../core/gateway/upstream-error.ts";
import { createStreamRedactor } from "../../core/redact.ts";
import type { Place } from "../git/place.ts";
import { childEnvironment } from "./child-environment.ts";
import type { ProfileEnvironment } from "./keyholder.ts";
import { type ProcessGroup, startProcessGroup } from "./process-group.ts";

export interface Launch extends ProfileEnvironment {
  profile: Profile;
  /** What the upstream's `cwd` is relative to. */
  folder: string;
  /** Gets the upstream's stderr, redacted. */
  onLog?: ((text: string) => void) | undefined;
}

export interface Launched extends Pick<ProcessGroup, "child" | "stop"> {
  identity: UpstreamIdentity;
  /** Resolves when the process has gone, with an error that quotes its last words. */
  ended: Promise<SwitchboardError>;
}

const lastWordsLength = 500;

/** A mandate's upstreams run in its own checkout, wherever they are asked for. */
export function folderOf(place: Place, mandate: Mandate | undefined): string {
  return mandate?.checkout ? mandate.repoPath : place.repoPath;
}

/** Starts a profile's stdio upstream. */
export function launch({ profile, folder, env, secrets, onLog }: Launch): Launched {
  const { upstream } = profile.definition;
  if (upstream?.type !== "stdio") {
    throw new SwitchboardError("profile_not_stdio", `The profile ${profile.name} has no stdio upstream.`);
  }
  const identity = { profileName: profile.name, secrets };
  const cwd = resolve(folder, upstream.cwd ?? ".");
  let group;
  try {
    // `spawn` would blame the command for a missing folder.
    if (!statSync(cwd).isDirectory()) throw new Error(`${cwd} is not a folder`);
    group = startProcessGroup(upstream.command, upstream.args ?? [], { cwd, env: childEnvironment(env) });
  } catch (error) {
    throw upstreamError(identity, "upstream_unreachable", "could not be started", String(error));
  }

  const redactor = createStreamRedactor(secrets);
  let lastWords = "";
  const log = (text: string): void => {
    lastWords = (lastWords + text).slice(-lastWordsLength);
    if (text) onLog?.(text);
  };
  group.child.stderr.setEncoding("utf8").on("data", (chunk: string) => log(redactor.push(chunk)));
  const ended = group.ended.then((how) => {
    log(redactor.end());
    return upstreamError(identity, "upstream_unreachable", how, lastWords);
  });
  return { ...group, identity, ended };
}
