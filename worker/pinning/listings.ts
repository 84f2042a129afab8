import { and, eq } from "drizzle-orm";
import type { Sighting } from "../../core/brakes/tool-change.ts";
import { byteLength } from "../../core/contract/enforce-limit.ts";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { limits } from "../../core/contract/limits.ts";
import type { ToolDefinition, WithheldTool } from "../../core/contract/records/brakes.ts";
import { sha256Hex } from "../../core/digest.ts";
import { listedToolName } from "../../core/gateway/tool-names.ts";
import { redactJson } from "../../core/redact.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { logError } from "../../durable-objects/kernel/log-error.ts";
import type { Listing } from "../../durable-objects/mandate-tree/pin-tools.ts";
import type { Context } from "../context.ts";
import { namespacesOf } from "../gateway/mandate-upstreams.ts";
import { treeOf } from "../mandates/lookup.ts";
import { command } from "../objects/command.ts";
import type { GuardedProfile, RepoState } from "../profiles/repo-snapshot.ts";
import { lastListings } from "./d1-tables.ts";

/** A row holds 2 MB. Past this only the digests are kept, which is enough to notice a change. */
const rememberedBytes = 1_500_000;

function shownForm({ name, definition }: ToolDefinition, secrets: string[]): string | null {
  if (byteLength(definition) > limits.approval_arguments_bytes) return null;
  try {
    if (definition.startsWith("{")) return JSON.stringify(redactJson(JSON.parse(definition), secrets));
  } catch {
    // Refused below, without the parser's words, which would quote the text.
  }
  throw new SwitchboardError("invalid_input", `The definition of ${JSON.stringify(name)} is no JSON object.`);
}

export function sightingsOf(tools: ToolDefinition[], profile: GuardedProfile, repo: RepoState): Sighting[] {
  const namespaces = namespacesOf(repo);
  return Array.from(new Map(tools.map((tool) => [tool.name, tool])).values(), (tool) => ({
    name: tool.name,
    listedName: listedToolName(profile.namespace, tool.name, namespaces),
    digest: sha256Hex(tool.definition),
    shown: shownForm(tool, repo.secretValues),
  }));
}

export function listingOf({ name, namespace, guardrails }: GuardedProfile, tools: Sighting[]): Listing {
  return { profile: name, namespace, guardrails, tools };
}

export async function rememberListing(
  { env, workspace }: Context,
  { repo, name, revision }: GuardedProfile,
  listed: Sighting[],
): Promise<void> {
  const fits = byteLength(JSON.stringify(listed)) <= rememberedBytes;
  const set = { revision, tools: fits ? listed : listed.map((tool) => ({ ...tool, shown: null })) };
  await d1(env)
    .insert(lastListings)
    .values({ workspace, repo, profile: name, ...set })
    .onConflictDoUpdate({ target: [lastListings.workspace, lastListings.repo, lastListings.profile], set })
    .catch((error) => logError("remembering a listing", error));
}

/** A listing of another definition of the profile says nothing about this one. */
export async function lastListing({ env, workspace }: Context, profile: GuardedProfile): Promise<Sighting[]> {
  const row = await d1(env)
    .select({ tools: lastListings.tools })
    .from(lastListings)
    .where(
      and(
        eq(lastListings.workspace, workspace),
        eq(lastListings.repo, profile.repo),
        eq(lastListings.profile, profile.name),
        eq(lastListings.revision, profile.revision),
      ),
    )
    .get();
  return row?.tools ?? [];
}

/** Shows the tree what an upstream lists, and returns what must be kept from the mandate. */
export async function compareTools(
  context: Context,
  uid: string,
  profile: GuardedProfile,
  repo: RepoState,
  definitions: ToolDefinition[],
): Promise<WithheldTool[]> {
  // An upstream that is down lists nothing, which must not pass for the removal of its tools.
  if (definitions.length === 0) return [];
  const tools = sightingsOf(definitions, profile, repo);
  const { withheld, isNews } = await command({ ...context, idempotency: undefined }, (call) =>
    treeOf(context, uid).compareTools(call(), uid, listingOf(profile, tools)),
  );
  if (isNews) await rememberListing(context, profile, tools);
  return withheld;
}
