import type { Tool } from "@modelcontextprotocol/server";
import { SwitchboardError, unwrap } from "../../core/contract/errors/index.ts";
import type { Gate, Mandate } from "../../core/contract/records/mandate.ts";
import type { Profile } from "../../core/contract/records/profile.ts";
import type { UpstreamTool } from "../../core/contract/records/tool.ts";
import { plainToolName } from "../../core/gateway/tool-names.ts";
import { judgeTool } from "../../core/mandates/tool-access.ts";
import type { Context } from "../context.ts";
import { treeOf } from "../mandates/lookup.ts";
import { type RepoState, repoStateOf } from "../profiles/repo-snapshot.ts";
import { Snapshot } from "../snapshot.ts";
import { openUpstream, toolsByName } from "./mandate-upstreams.ts";

/** How long a listing waits for an upstream. Codex gives a server 10 s to start, its listing included. */
const patienceMs = { usual: 4000, failing: 1000 };

export interface ListedTool {
  name: string;
  profile: Profile;
  tool: Tool;
  gate?: Gate;
}

/** The tools that a mandate could call. Fails if it has lapsed, and never because of an upstream. */
export async function toolSurface(
  context: Context,
  uid: string,
): Promise<{ mandate: Mandate; tools: ListedTool[] }> {
  const { mandate, policies, waivers } = unwrap(
    await treeOf(context, uid).describeStanding(context.actor, uid),
  );
  const repo = await repoStateOf(new Snapshot(context.env, context.workspace), mandate.repo);
  const profiles = mandate.profiles.flatMap((name) => repo.profiles.get(name) ?? []);
  const lists = profiles.map(async (profile) => {
    const rules = { policies, guardrails: [profile.guardrails] };
    const tools = toolsByName(await currentTools(context, uid, profile, repo), profile, repo);
    return [...tools].flatMap(([name, tool]): ListedTool[] => {
      const waived = waivers
        .filter((waiver) => waiver.toolName === name && waiver.profileRevision === profile.revision)
        .map((waiver) => waiver.approvalGatePattern);
      const verdict = judgeTool(rules, [name, plainToolName(profile.namespace, tool.name)], waived);
      if (verdict.outcome === "denied") return [];
      return [{ name, profile, tool, ...(verdict.outcome === "gated" && { gate: verdict.gate }) }];
    });
  });
  return { mandate, tools: (await Promise.all(lists)).flat() };
}

/** What the upstream lists now, else what it listed last. `upstreamStatuses` tells which. */
async function currentTools(
  context: Context,
  uid: string,
  profile: Profile,
  repo: RepoState,
): Promise<Tool[]> {
  let upstream;
  try {
    upstream = openUpstream(context, uid, profile, repo);
    await upstream.restore();
    await upstream.refresh(upstream.isFailing ? patienceMs.failing : patienceMs.usual);
  } catch (error) {
    if (!(error instanceof SwitchboardError)) throw error;
  }
  return upstream?.tools ?? [];
}

/** As `tools/list` has it. Tasks are not relayed, so the upstream's `execution` is left out. */
export function asMcpTool(listed: ListedTool): Tool {
  const { name, tool, profile } = listed;
  const { execution: _execution, ...described } = tool;
  const origin = { profileName: profile.name, namespace: profile.namespace, upstreamName: tool.name };
  return { ...described, name, _meta: { ...tool._meta, switchboard: { ...origin, ...approvalOf(listed) } } };
}

/** As `mandate_tools` has it. */
export function asUpstreamTool(listed: ListedTool): UpstreamTool {
  const { name, tool, profile } = listed;
  const { title, description, inputSchema, outputSchema, annotations } = tool;
  const switchboard = approvalOf(listed);
  return {
    name,
    profileName: profile.name,
    namespace: profile.namespace,
    upstreamName: tool.name,
    title,
    description,
    inputSchema,
    outputSchema,
    annotations,
    ...(switchboard && { _meta: { switchboard } }),
  };
}

function approvalOf({ gate }: ListedTool): NonNullable<UpstreamTool["_meta"]>["switchboard"] {
  if (!gate) return undefined;
  const { id: gateId, ...terms } = gate;
  return { approvalRequired: { gateId, ...terms } };
}
