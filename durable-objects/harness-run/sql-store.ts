import { eq, sql } from "drizzle-orm";
import { present } from "../../core/harness/run/run.ts";
import { isOpenItem, isOpenStep, type RunState, type RunStore } from "../../core/harness/run/state.ts";
import type { Db } from "../kernel/transaction.ts";
import { gates, outputs, runState, steps, workItems } from "./tables.ts";

export interface SqlStore extends RunStore {
  state: { get(): RunState; put(state: RunState): void };
}

const seq = sql.placeholder("seq");
const step = sql.placeholder("step");
const open = sql.placeholder("open");
const value = sql.placeholder("value");
const isOpen = sql`open = 1`;
const replace = { value: sql`excluded.value` };
const replaceOpen = { ...replace, open: sql`excluded.open` };

function one<Row>(found: { value: Row } | undefined): Row {
  return present(found, "a row").value;
}

function all<Row>(found: { value: Row }[]): Row[] {
  return found.map((row) => row.value);
}

/** Every statement is by key or by index, and is built once. Nothing is cached, so a rollback undoes it all. */
export function sqlStore(db: Db): SqlStore {
  const getState = db.select().from(runState).prepare();
  const getStep = db.select().from(steps).where(eq(steps.seq, seq)).prepare();
  const getItem = db.select().from(workItems).where(eq(workItems.seq, seq)).prepare();
  const getGate = db.select().from(gates).where(eq(gates.seq, seq)).prepare();
  const getOutput = db.select().from(outputs).where(eq(outputs.seq, seq)).prepare();
  const openSteps = db.select().from(steps).where(isOpen).orderBy(steps.seq).prepare();
  const openItems = db.select().from(workItems).where(isOpen).orderBy(workItems.seq).prepare();
  const ofStep = db.select().from(workItems).where(eq(workItems.step, step)).orderBy(workItems.seq).prepare();

  const putState = db
    .insert(runState)
    .values({ id: 1, value })
    .onConflictDoUpdate({ target: runState.id, set: replace })
    .prepare();
  const putStep = db
    .insert(steps)
    .values({ seq, open, value })
    .onConflictDoUpdate({ target: steps.seq, set: replaceOpen })
    .prepare();
  const putItem = db
    .insert(workItems)
    .values({ seq, step, open, value })
    .onConflictDoUpdate({ target: workItems.seq, set: replaceOpen })
    .prepare();
  const putGate = db
    .insert(gates)
    .values({ seq, value })
    .onConflictDoUpdate({ target: gates.seq, set: replace })
    .prepare();
  const putOutput = db.insert(outputs).values({ seq, value }).prepare();

  return {
    state: { get: () => one(getState.get()), put: (state) => putState.run({ value: state }) },
    steps: {
      get: (number) => one(getStep.get({ seq: number })),
      put: (row) => putStep.run({ seq: row.seq, open: Number(isOpenStep(row)), value: row }),
      open: () => all(openSteps.all()),
    },
    items: {
      get: (number) => one(getItem.get({ seq: number })),
      put: (row) => putItem.run({ seq: row.seq, step: row.step, open: Number(isOpenItem(row)), value: row }),
      open: () => all(openItems.all()),
      ofStep: (number) => all(ofStep.all({ step: number })),
    },
    gates: {
      get: (number) => one(getGate.get({ seq: number })),
      put: (row) => putGate.run({ seq: row.seq, value: row }),
    },
    outputs: {
      get: (number) => ({ seq: number, value: one(getOutput.get({ seq: number })) }),
      put: (row) => putOutput.run(row),
    },
  };
}
