import { expect, test } from "vitest";
import { fixtureTools } from "./fixture-tools.ts";
import { judge } from "./judge.ts";
import type { Check } from "./run-suite.ts";

const everyTool = fixtureTools("2025-11-25").test!.map(({ name }) => name);
const good: Check = { id: "a", status: "SUCCESS" };
const bad: Check = { id: "b", status: "FAILURE", errorMessage: "no" };

function problemsOf(checks: Check[], listed: string[], reached = everyTool) {
  return judge({ scenarios: new Map([["one", checks]]), reached: new Set(reached) }, { reason: listed })
    .problems;
}

test("a failure is excused by its scenario or its check, and by no other check", () => {
  expect(problemsOf([good, bad], ["one"])).toEqual([]);
  expect(problemsOf([good, bad], ["one:b"])).toEqual([]);
  expect(problemsOf([bad, { ...bad, id: "c", status: "WARNING" }], ["one:b"])).toEqual(["one:c failed: no"]);
});

test.each(["one", "one:a", "one:gone", "two"])("the entry %s is stale when nothing fails", (entry) => {
  expect(problemsOf([good], [entry])).toEqual([`${entry} is listed as failing, and did not fail.`]);
});

test("a scenario without results is a problem, and so is a call that never arrived", () => {
  expect(problemsOf([], [])).toEqual(["one left no results."]);
  expect(problemsOf([good], [], everyTool.slice(1))).toEqual([
    "No call of simple_text reached the upstream.",
  ]);
});
