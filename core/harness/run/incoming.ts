import { enforceLimit } from "../../contract/enforce-limit.ts";
import { jsonBytes, present, readOutput, type Run, saveOutput } from "./run.ts";
import { type Carried, runInput, type StepRow } from "./state.ts";

function resultsBefore(run: Run, step: StepRow): Carried[] {
  return step.sources.map((seq) => present(run.store.steps.get(seq).result, "a step's result"));
}

function distinct<Value>(values: (Value | null)[]): Value[] {
  return [...new Set(values)].filter((value) => value !== null);
}

export function commonOutcome(outcomes: (string | null)[]): string | null {
  const [first = null, ...others] = distinct(outcomes);
  return others.length > 0 ? "mixed" : first;
}

/** The flow nodes that are proposed on the way to this step, and their approvals. */
export function inherited(run: Run, step: StepRow): Pick<Carried, "proposals" | "approvals"> {
  const results = resultsBefore(run, step);
  return {
    proposals: distinct(results.flatMap((result) => result.proposals)),
    approvals: distinct(results.flatMap((result) => result.approvals)),
  };
}

/** What reaches a step, as one result. Outputs merge by top-level key, and the later edge wins. */
export function incoming(run: Run, step: StepRow): Carried {
  const results = resultsBefore(run, step);
  const outputs = distinct(results.map((result) => result.output));
  const artifacts = new Map(results.flatMap((result) => result.artifacts).map((it) => [it.id, it]));
  return {
    outcome: commonOutcome(results.map((result) => result.outcome)),
    output: outputs.length > 1 ? merge(run, outputs) : (outputs[0] ?? runInput),
    note: distinct(results.map((result) => result.note)).join("\n\n") || null,
    artifacts: [...artifacts.values()],
    ...inherited(run, step),
  };
}

function merge(run: Run, outputs: number[]): number {
  const merged = outputs.reduce((fields, seq) => {
    const next = { ...fields, ...readOutput(run, seq) };
    enforceLimit("gathered_output_bytes", jsonBytes(next), "The merge of the incoming outputs");
    return next;
  }, {});
  return saveOutput(run, merged);
}
