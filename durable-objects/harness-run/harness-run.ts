import { systemActor } from "../../core/audit/chain.ts";
import { type Result, SwitchboardError } from "../../core/contract/errors/index.ts";
import type { OutputOf } from "../../core/contract/operations/index.ts";
import type { Decision } from "../../core/contract/records/decision.ts";
import type { RunDetail, RunProgress } from "../../core/contract/records/run.ts";
import type { Deliberation, WorkContext } from "../../core/contract/records/work.ts";
import { type Caller, heldItem } from "../../core/harness/run/access.ts";
import { flowNodesToMake, reportFlowNodes } from "../../core/harness/run/flow-node-steps.ts";
import { decideGate } from "../../core/harness/run/gates.ts";
import { cancelRun, retryStep, startRun } from "../../core/harness/run/lifecycle.ts";
import type { Json, Pinned } from "../../core/harness/run/state.ts";
import { applyWorkCommand, type WorkCommand } from "../../core/harness/run/work-commands.ts";
import { type CouncilQuery, viewDeliberation } from "../../core/harness/views/deliberation.ts";
import * as lists from "../../core/harness/views/lists.ts";
import { viewGate, viewItem } from "../../core/harness/views/records.ts";
import { viewProgress, viewRun } from "../../core/harness/views/run-detail.ts";
import { viewContext } from "../../core/harness/views/work-context.ts";
import type { Run } from "../../core/harness/run/run.ts";
import migrations from "../../migrations/harness-run/migrations.js";
import { createFlowNodesForRun } from "../flow-nodes/create-for-run.ts";
import { d1 } from "../kernel/d1.ts";
import { indexDecision } from "../kernel/decision-index.ts";
import type { Env } from "../kernel/env.ts";
import { KernelObject } from "../kernel/kernel-object.ts";
import type { Call } from "../kernel/transaction.ts";
import { makeFlowNodes } from "./publish.ts";
import { indexRun } from "./run-index.ts";
import { StoredRun } from "./stored-run.ts";

type Answer<Value> = Promise<Result<Value>>;

export class HarnessRun extends KernelObject {
  readonly #run: StoredRun;

  constructor(state: DurableObjectState, env: Env) {
    const run = new StoredRun();
    super(state, env, {
      migrations,
      deliveries: [indexRun, indexDecision, makeFlowNodes],
      timers: [run.timer],
    });
    this.#run = run;
  }

  start(call: Call, pinned: Pinned, input: Json): Answer<RunProgress> {
    return this.command(call, (tx) =>
      viewProgress(this.#run.create(tx, pinned, (run) => startRun(run, input))),
    );
  }

  cancel(call: Call, reason: string | undefined): Answer<RunProgress> {
    return this.#change(call, (run) => cancelRun(run, reason), viewProgress);
  }

  retry(call: Call, step: string | undefined): Answer<RunProgress> {
    return this.#change(call, (run) => retryStep(run, step), viewProgress);
  }

  work(call: Call, caller: Caller, item: number, command: WorkCommand): Answer<OutputOf<"work_claim">> {
    return this.#change(
      call,
      (run) => applyWorkCommand(run, item, caller, command),
      (run) => ({ ...viewItem(run, run.store.items.get(item)), run_status: run.state.status }),
    );
  }

  decide(call: Call, gate: number, approve: boolean, note: string | null): Answer<Decision> {
    return this.#change(
      call,
      (run) => decideGate(run, gate, approve, call.actor, note),
      (run) => viewGate(run, run.store.gates.get(gate)),
    );
  }

  /** Safe to repeat: the tracker knows each node by run and key, and a step takes only one answer. */
  async makeFlowNodes(step: number): Answer<void> {
    const asked = await this.#read((run) => ({
      nodes: flowNodesToMake(run, step),
      actor: run.plan.startedBy,
    }));
    if (!asked.ok) return asked;
    const { nodes, actor } = asked.value;
    if (!nodes) return { ok: true, value: undefined };
    const origin = { workspace: this.workspace, runId: this.objectId, actor, now: Date.now() };
    const made = await createFlowNodesForRun(d1(this.env), origin, nodes).then(
      (value) => ({ ok: true as const, value }),
      (error: unknown) => (error instanceof SwitchboardError ? error.toFailure() : Promise.reject(error)),
    );
    return this.#change(
      { actor: systemActor },
      (run) => reportFlowNodes(run, step, made),
      () => undefined,
    );
  }

  get(): Answer<RunDetail> {
    return this.#read(viewRun);
  }

  steps(from: number, limit: number): Answer<ReturnType<typeof lists.listSteps>> {
    return this.#read((run) => lists.listSteps(run, from, limit));
  }

  workItems(from: number, limit: number): Answer<ReturnType<typeof lists.listItems>> {
    return this.#read((run) => lists.listItems(run, from, limit));
  }

  pendingGates(): Answer<OutputOf<"harness_list_pending_approvals">> {
    return this.#read(lists.listPendingGates);
  }

  available(caller: Caller, filter: lists.WorkFilter): Answer<lists.AvailableWork> {
    return this.#read((run) => lists.listAvailable(run, caller, filter));
  }

  context(caller: Caller, item: number): Answer<WorkContext> {
    return this.#read((run) => viewContext(run, heldItem(run, item, caller)));
  }

  deliberation(caller: Caller, query: CouncilQuery): Answer<Deliberation> {
    return this.#read((run) => viewDeliberation(run, caller, query));
  }

  #read<Value>(view: (run: Run) => Value): Answer<Value> {
    return this.query((reader) => view(this.#run.read(reader)));
  }

  #change<Value>(call: Call, command: (run: Run) => void, view: (run: Run) => Value): Answer<Value> {
    return this.command(call, (tx) => view(this.#run.change(tx, command)));
  }
}
