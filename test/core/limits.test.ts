import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { limits } from "../../core/contract/limits.ts";

const units = new Map([
  ["KiB", 1024],
  ["MiB", 1024 * 1024],
]);

test("the docs state every limit at its value", () => {
  const page = readFileSync(new URL("../../docs/limits.md", import.meta.url), "utf8");
  const stated = [...page.matchAll(/^\| `(\w+)` +\| ([\d,]+) (\w*)/gm)].map(([, name, amount, unit]) => [
    name,
    Number(amount!.replaceAll(",", "")) * (units.get(unit!) ?? 1),
  ]);
  expect(Object.fromEntries(stated)).toEqual(limits);
});
