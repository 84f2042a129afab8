import { formatId } from "../../core/contract/ids.ts";
import type { ArgsOf } from "../../core/contract/operations/index.ts";
import type { RunProgress } from "../../core/contract/records/run.ts";
import { idPrefixes } from "../../core/harness/run/run.ts";
import type { Pinned } from "../../core/harness/run/state.ts";
import { requireFlowNodes } from "../../durable-objects/flow-nodes/find.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { type Context, newIdPart } from "../context.ts";
import { loadPublishedVersion } from "../definitions/store.ts";
import { command } from "../objects/command.ts";
import { runOf } from "./locate.ts";

export async function startRun(context: Context, request: ArgsOf<"harness_start_run">): Promise<RunProgress> {
  const { env, workspace, actor } = context;
  const version = await loadPublishedVersion(d1(env), workspace, request);
  const sources = await requireFlowNodes(d1(env), workspace, request.source_node_ids);
  const pinned: Pinned = {
    object: newIdPart(context),
    title: request.title ?? version.harness,
    harnessId: version.harness_id,
    harness: version.harness,
    versionId: version.harness_version_id,
    version: version.version,
    definition: version.definition,
    nodeIds: version.nodeIds,
    budget: { ...version.definition.default_budget, ...request.budget },
    sourceNodes: sources.map(({ node_id, key }) => ({ node_id, key })),
    startedBy: actor,
  };
  const run = runOf(context, formatId(idPrefixes.run, pinned.object));
  return command(context, (call) => run.start(call(), pinned, request.input));
}
