import { mapUsage, type Usage } from "../meter/meter.ts";
import type { Billed, OperationName } from "./operations.ts";

export const hoursPerDay = 8;
export const daysPerMonth = 22;

/** What one busy agent does in a working hour. */
export const perHour: Partial<Record<OperationName, number>> = {
  "Tool call": 60,
  "Tool call, stdio upstream": 30,
  Send: 10,
  Read: 10,
  Inbox: 10,
  "Empty wait": 15,
  "Workflow step": 6,
  "Start a run": 1,
  "Grant a mandate": 1,
  Status: 2,
  Logs: 1,
};

/** What loopback cannot tell. */
const assumed = { cpuMsPerWorkerRequest: 5, secondsPerObjectRequest: 0.03, objectGb: 0.128 };

/** Every operation is taken to come alone, which is the dearer way. */
export function usagePerHour(billed: Map<OperationName, Billed>, agents: number): Usage {
  const all = [...billed].map(([name, { alone }]) => ({ alone, times: perHour[name] ?? 0 }));
  return mapUsage(
    all[0]!.alone,
    (_, meter) => agents * all.reduce((sum, it) => sum + it.alone[meter] * it.times, 0),
  );
}

export function cpuMs(usage: Usage): number {
  return usage.workerRequests * assumed.cpuMsPerWorkerRequest;
}

export function objectGbSeconds(usage: Usage): number {
  return usage.objectRequests * assumed.secondsPerObjectRequest * assumed.objectGb;
}
