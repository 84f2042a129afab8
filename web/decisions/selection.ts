import { useState } from "react";
import type { Decision } from "../../core/contract/records/decision.ts";

interface Selection {
  /** Oldest first, each as it was when it was chosen. */
  chosen: Decision[];
  ids: ReadonlySet<string>;
  toggle: (id: string) => void;
  selectAll: () => void;
  clear: () => void;
}

const placeOf = ({ created_at, id }: Decision): string => created_at + id;

/** What leaves the queue stays selected. Otherwise another decision would take its place under the same keys. */
export function useSelection(queue: Decision[]): Selection {
  const [chosen, setChosen] = useState<Decision[]>([]);
  const ids = new Set(chosen.map(({ id }) => id));
  function toggle(id: string): void {
    const others = chosen.filter((it) => it.id !== id);
    const added = ids.has(id) ? [] : queue.filter((it) => it.id === id);
    setChosen([...others, ...added].toSorted((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1)));
  }
  return { chosen, ids, toggle, selectAll: () => setChosen(queue), clear: () => setChosen([]) };
}
