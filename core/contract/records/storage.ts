import { z } from "zod";

export const repair = z.object({
  chain: z.string().describe("The object that owns the rows."),
  index: z.string().describe("The table in D1."),
  missing: z.int(),
  stale: z.int(),
  orphaned: z.int(),
});
export type Repair = z.infer<typeof repair>;
