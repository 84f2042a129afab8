import { hasCode } from "../../core/contract/errors/index.ts";
import { describeUsage } from "../storage/describe.ts";
import type { Check } from "./check.ts";

/** Speaks only when room is short, and to a credential that may ask. */
export const storageCheck: Check = {
  id: "storage",
  async run(facts) {
    if (!(await facts.identity().catch(() => undefined))) return undefined;
    const usage = await facts.context
      .client()
      .call("storage_get", {})
      .catch((error: unknown) =>
        hasCode(error, "forbidden", "unknown_operation") ? undefined : Promise.reject(error),
      );
    if (!usage || usage.level === "ok") return undefined;
    const message = describeUsage(usage, usage.settings.storage_guard);
    const nextActions = ["switchboard storage"];
    return usage.level === "full"
      ? { status: "fail", code: "storage_full", message, nextActions }
      : { status: "warn", message, nextActions };
  },
};
