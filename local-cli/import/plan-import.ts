import { basename } from "node:path";
import { hasCode, SwitchboardError } from "../../core/contract/errors/index.ts";
import { type ProfileDefinition, profileDefinition } from "../../core/contract/records/profile.ts";
import { digestJson } from "../../core/digest.ts";
import { namespaceOf, toNamespace } from "../../core/mandates/profile.ts";
import type { Context } from "../context.ts";
import { knownProfiles } from "../presets/known-profiles.ts";
import type { Scan, ScannedRoute } from "../scan/scan-repo.ts";
import { convertRoute, type MovedSecret, Unmovable } from "./convert-route.ts";
import { wasImported } from "./import-marks.ts";

export interface Move {
  route: ScannedRoute;
  profileName: string;
  definition: ProfileDefinition;
  /** False when the config, or an earlier move, already has this very profile. */
  isNew: boolean;
  secrets: (MovedSecret & { state: "store" | "stored" | "missing" })[];
}

export interface ImportPlan {
  moves: Move[];
  skipped: { route: ScannedRoute; reason: string }[];
  accepted: ScannedRoute[];
}

interface Taken {
  profiles: Map<string, ProfileDefinition>;
  configured: Set<string>;
  storedRefs: Set<string>;
  planned: Map<string, string>;
}

/** A plan can be shown with no control plane running. Writing it then fails before it changes anything. */
async function whatIsTaken(context: Context, { config }: Scan): Promise<Taken> {
  const local = { configured: new Set(config.profiles.keys()), planned: new Map<string, string>() };
  try {
    const { items } = await context.client().call("secret_list", {});
    const profiles = new Map([...(await knownProfiles(context)), ...config.profiles]);
    return { ...local, profiles, storedRefs: new Set(items.map(({ ref }) => ref)) };
  } catch (error) {
    if (!hasCode(error, "server_unreachable")) throw error;
    return { ...local, profiles: new Map(config.profiles), storedRefs: new Set() };
  }
}

/** The move under `profileName`, unless that would overwrite another profile or another token. */
function tryName(context: Context, route: ScannedRoute, profileName: string, taken: Taken): Move | undefined {
  const { repoPath } = context.place();
  const repoName = toNamespace(basename(repoPath)).slice(0, 50) || "repo";
  const refFor = (name: string): string =>
    `${profileName}/${repoName}/${toNamespace(name).slice(0, 60) || "value"}`;
  const { upstream, secrets } = convertRoute(route, repoPath, refFor);
  const deny = route.entry.disabled_tools.map((tool) => `${profileName}_${tool}`);
  const parsed = profileDefinition.safeParse({ upstream, ...(deny.length > 0 && { guardrails: { deny } }) });
  if (!parsed.success)
    throw new Unmovable(`${parsed.error.issues[0]?.path.join(".")} does not fit a profile`);

  const existing = taken.profiles.get(profileName);
  const clashes = existing
    ? digestJson(existing.upstream) !== digestJson(upstream) ||
      !deny.every((pattern) => existing.guardrails?.deny.includes(pattern))
    : [...taken.profiles].some(([name, definition]) => namespaceOf(name, definition) === profileName);
  const overwrites = ({ ref, value }: MovedSecret): boolean =>
    value !== undefined &&
    (taken.storedRefs.has(ref)
      ? !wasImported(context.configDir, ref, value)
      : (taken.planned.get(ref) ?? value) !== value);
  if (clashes || secrets.some(overwrites)) return undefined;

  const stateOf = ({ ref, value }: MovedSecret): Move["secrets"][number]["state"] =>
    taken.storedRefs.has(ref) ? "stored" : value === undefined ? "missing" : "store";
  return {
    route,
    profileName,
    definition: existing ?? parsed.data,
    isNew: !taken.configured.has(profileName),
    secrets: secrets.map((secret) => ({ ...secret, state: stateOf(secret) })),
  };
}

function planMove(context: Context, route: ScannedRoute, taken: Taken): Move {
  const base = toNamespace(route.name).slice(0, 40).replace(/_$/, "") || "server";
  for (let attempt = 1; ; attempt++) {
    const move = tryName(context, route, attempt === 1 ? base : `${base}${attempt}`, taken);
    if (!move) continue;
    taken.profiles.set(move.profileName, move.definition);
    taken.configured.add(move.profileName);
    for (const { ref, value } of move.secrets) if (value !== undefined) taken.planned.set(ref, value);
    return move;
  }
}

function routesNamed(routes: readonly ScannedRoute[], id: string): ScannedRoute[] {
  const candidates = routes.filter(({ status }) => status !== "switchboard");
  const named = candidates.filter((route) => route.id === id || route.name === id);
  if (named.length > 0) return named;
  const known = candidates.map((route) => route.id).join(", ") || "none";
  throw new SwitchboardError(
    "invalid_command",
    `--accept-direct names no server: "${id}". There are: ${known}.`,
    {
      nextActions: ["switchboard scan"],
    },
  );
}

export async function planImport(
  context: Context,
  scan: Scan,
  options: { includeUser?: boolean; acceptDirect?: string[] },
): Promise<ImportPlan> {
  const named = new Set((options.acceptDirect ?? []).flatMap((id) => routesNamed(scan.routes, id)));
  const plan: ImportPlan = {
    moves: [],
    skipped: [],
    accepted: [...named].filter(({ status }) => status !== "accepted"),
  };
  const taken = await whatIsTaken(context, scan);
  for (const route of scan.routes) {
    if (route.status === "switchboard" || route.status === "accepted" || named.has(route)) continue;
    try {
      if (route.status === "disabled") throw new Unmovable("it is switched off");
      if (route.file.scope === "user" && !options.includeUser) {
        throw new Unmovable("your other repos use it too. --include-user takes it");
      }
      plan.moves.push(planMove(context, route, taken));
    } catch (error) {
      if (!(error instanceof Unmovable)) throw error;
      plan.skipped.push({ route, reason: error.message });
    }
  }
  return plan;
}
