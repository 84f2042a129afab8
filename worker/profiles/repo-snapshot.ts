import type { Profile } from "../../core/contract/records/profile.ts";
import { guardrailsOf, secretUses } from "../../core/mandates/profile.ts";
import type { Restrictions } from "../../core/mandates/tool-access.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import type { Env } from "../../durable-objects/kernel/env.ts";
import { type Secret, readSecrets } from "../secrets/store.ts";
import { type Snapshot, snapshotSource } from "../snapshot.ts";
import { readProfiles } from "./registry.ts";

export type GuardedProfile = Profile & { guardrails: Restrictions };

/** A repo's registered profiles, with the secrets that they name. */
export interface RepoState {
  profiles: Map<string, GuardedProfile>;
  secrets: Map<string, Secret>;
  /** What to redact. */
  secretValues: string[];
}

export async function readRepoState(env: Env, workspace: string, repo: string): Promise<RepoState> {
  const registered = await readProfiles(d1(env), workspace, repo);
  const refs = registered.flatMap(({ definition }) => secretUses(definition).map((use) => use.ref));
  const secrets = await readSecrets(env, workspace, refs);
  return {
    profiles: new Map(
      registered.map((profile) => [
        profile.name,
        { ...profile, guardrails: guardrailsOf(profile.definition) },
      ]),
    ),
    secrets,
    secretValues: [...secrets.values()].map((secret) => secret.value),
  };
}

const repoSource = snapshotSource(readRepoState);

/** Only for the repo of a mandate that exists: `outlastRepoSnapshots` relies on that. */
export function repoStateOf(snapshot: Snapshot, repo: string): Promise<RepoState> {
  return snapshot.read(repoSource, repo);
}
