import migrations from "../../migrations/mandate-tree/migrations.js";
import type { Env } from "../kernel/env.ts";
import { KernelObject } from "../kernel/kernel-object.ts";

export class MandateTree extends KernelObject {
  constructor(state: DurableObjectState, env: Env) {
    super(state, env, { migrations, deliveries: [], timers: [] });
  }
}
