import { useSearch } from "@tanstack/react-router";

/** The item that the address names, or else the first. */
export function useChosen<Item extends { name: string }>(items: Item[] = []): Item | undefined {
  const { item } = useSearch({ strict: false });
  return items.find(({ name }) => name === item) ?? items[0];
}
