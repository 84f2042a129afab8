import type { Mandate } from "../../core/contract/records/mandate.ts";

export interface TreeRow {
  mandate: Mandate;
  depth: number;
}

/** Each mandate under its parent, oldest child first. One whose parent is not in the list keeps its place. */
export function treeRows(mandates: Mandate[]): TreeRow[] {
  const listed = new Set(mandates.map((mandate) => mandate.mandateUid));
  const families = Map.groupBy(mandates, ({ parentMandateUid: parent }) =>
    parent && listed.has(parent) ? parent : undefined,
  );
  function branch(mandate: Mandate, depth: number): TreeRow[] {
    const children = families.get(mandate.mandateUid) ?? [];
    const oldestFirst = children.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt));
    return [{ mandate, depth }, ...oldestFirst.flatMap((child) => branch(child, depth + 1))];
  }
  return (families.get(undefined) ?? []).flatMap((root) => branch(root, 0));
}
