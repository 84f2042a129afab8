import type { Sighting } from "../../core/brakes/tool-change.ts";
import { definitionOf } from "../../core/brakes/tool-definition.ts";
import { SwitchboardError, unwrap } from "../../core/contract/errors/index.ts";
import type { MandateDraft } from "../../core/mandates/grant.ts";
import type { Context } from "../context.ts";
import { endpointOf } from "../gateway/profile-endpoint.ts";
import { probeTools } from "../gateway/upstream/list-tools.ts";
import { treeOf } from "../mandates/lookup.ts";
import { type GuardedProfile, type RepoState, readRepoState } from "../profiles/repo-snapshot.ts";
import { logError } from "../../durable-objects/kernel/log-error.ts";
import { lastListing, listingOf, rememberListing, sightingsOf } from "./listings.ts";

/** How long a grant waits for an upstream. */
const patienceMs = 3000;

async function baselineOf(context: Context, profile: GuardedProfile, repo: RepoState): Promise<Sighting[]> {
  if (profile.definition.upstream?.type !== "http") return lastListing(context, profile);
  try {
    const listed = await probeTools(endpointOf(context.env, profile, repo), patienceMs);
    const tools = sightingsOf(listed.map(definitionOf), profile, repo);
    if (tools.length > 0) await rememberListing(context, profile, tools);
    return tools;
  } catch (error) {
    if (!(error instanceof SwitchboardError)) throw error;
    return lastListing(context, profile);
  }
}

/**
 * Pins a new root's tools: as each HTTP upstream lists them now, else as they were last seen. The mandate exists
 * by now, so this never fails; where it pins nothing, the first listing does.
 */
export async function pinAtGrant(context: Context, root: MandateDraft): Promise<void> {
  const { mandateUid: uid } = root;
  try {
    const repo = await readRepoState(context.env, context.workspace, root.repo);
    const profiles = root.profiles.flatMap((name) => repo.profiles.get(name) ?? []);
    const pinning = profiles.map(async (profile) => {
      const tools = await baselineOf(context, profile, repo);
      if (tools.length === 0) return;
      unwrap(await treeOf(context, uid).pinTools(context.actor, uid, listingOf(profile, tools)));
    });
    await Promise.all(pinning);
  } catch (error) {
    logError("pinning a grant's tools", error);
  }
}
