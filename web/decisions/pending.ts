import { useRead } from "../api/queries.ts";

export function usePendingCount(): number {
  return useRead("decision_list", { limit: 1 }).data?.pending ?? 0;
}
