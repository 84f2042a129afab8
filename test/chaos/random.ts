import { hash } from "node:crypto";

/** A stream of choices that depends only on its name, so that one actor's pace never changes another's. */
export class Random {
  readonly #name: string;
  #drawn = 0;

  constructor(name: string) {
    this.#name = name;
  }

  /** From `least` to `most`, both included. */
  int(least: number, most: number): number {
    const drawn = hash("sha256", `${this.#name}/${this.#drawn++}`, "buffer").readUInt32BE();
    return least + (drawn % (most - least + 1));
  }

  oneIn(odds: number): boolean {
    return this.int(1, odds) === 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.int(0, items.length - 1)]!;
  }

  /** Every item once, in a random order, and then again. */
  *deal<Item>(items: readonly Item[]): Generator<Item, never> {
    for (;;) {
      const left = [...items];
      while (left.length > 0) yield* left.splice(this.int(0, left.length - 1), 1);
    }
  }
}
