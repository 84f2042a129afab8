import type { Usage } from "../meter/meter.ts";
import { cpuMs, objectGbSeconds } from "./workload.ts";

const million = 1e6;
const gigabyte = 1e9;

/** The Workers Paid plan, in US dollars a month. */
export const basePrice = 5;

interface Price {
  used(usage: Usage): number;
  included: number;
  dollars: number;
  per: number;
  /** Cloudflare bills the compute of objects in whole units of `per`. It states no such rule for the rest. */
  roundsUp?: true;
}

const rowsRead = { included: 25_000 * million, dollars: 0.001, per: million };
const rowsWritten = { included: 50 * million, dollars: 1, per: million };

export const prices: Record<string, Price> = {
  "Worker requests": { used: (it) => it.workerRequests, included: 10 * million, dollars: 0.3, per: million },
  "Worker CPU, ms": { used: cpuMs, included: 30 * million, dollars: 0.02, per: million },
  "Object requests": {
    used: (it) => it.objectRequests,
    included: million,
    dollars: 0.15,
    per: million,
    roundsUp: true,
  },
  "Object duration, GB-s": {
    used: objectGbSeconds,
    included: 400_000,
    dollars: 12.5,
    per: million,
    roundsUp: true,
  },
  "Object rows read": { used: (it) => it.objectRowsRead, ...rowsRead },
  "Object rows written": { used: (it) => it.objectRowsWritten, ...rowsWritten },
  "Object storage, GB": { used: (it) => it.objectBytes / gigabyte, included: 5, dollars: 0.2, per: 1 },
  "D1 rows read": { used: (it) => it.d1RowsRead, ...rowsRead },
  "D1 rows written": { used: (it) => it.d1RowsWritten, ...rowsWritten },
  "D1 storage, GB": { used: (it) => it.d1Bytes / gigabyte, included: 5, dollars: 0.75, per: 1 },
};

export function dollarsFor(price: Price, month: Usage): number {
  const units = Math.max(0, price.used(month) - price.included) / price.per;
  return (price.roundsUp ? Math.ceil(units) : units) * price.dollars;
}

export function totalFor(month: Usage): number {
  return Object.values(prices).reduce((sum, price) => sum + dollarsFor(price, month), basePrice);
}
