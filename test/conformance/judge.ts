import type { ExpectedFailures } from "./expected-failures.ts";
import type { Check, SuiteRun } from "./run-suite.ts";

/** A refusal is a text result too, so some scenarios would pass even if their call never got through. */
const mustReach = [
  "simple_text",
  "image_content",
  "audio_content",
  "embedded_resource",
  "multiple_content_types",
  "error_handling",
  "tool_with_progress",
];

export interface Verdict {
  passed: string[];
  /** The suite itself skipped every check. */
  skipped: string[];
  /** Scenarios that failed only where the list says that they do. */
  expected: string[];
  problems: string[];
}

const isBad = ({ status }: Check) => status === "FAILURE" || status === "WARNING";

/** Holds a run against the list of expected failures, both ways. A warning counts as a failure. */
export function judge({ scenarios, reached }: SuiteRun, expectedFailures: ExpectedFailures): Verdict {
  const listed = new Set(Object.values(expectedFailures).flat());
  const stale = new Set(listed);
  const verdict: Verdict = { passed: [], skipped: [], expected: [], problems: [] };
  for (const [name, checks] of scenarios) {
    const bad = checks.filter(isBad);
    const unexpected = bad.filter(({ id }) => !listed.has(name) && !listed.has(`${name}:${id}`));
    for (const { id } of bad) for (const entry of [name, `${name}:${id}`]) stale.delete(entry);
    verdict.problems.push(
      ...unexpected.map(({ id, errorMessage }) => `${name}:${id} failed: ${errorMessage}`),
    );
    if (checks.length === 0) verdict.problems.push(`${name} left no results.`);
    else if (bad.length === 0)
      verdict[checks.some(({ status }) => status === "SUCCESS") ? "passed" : "skipped"].push(name);
    else if (unexpected.length === 0) verdict.expected.push(name);
  }
  for (const entry of stale) verdict.problems.push(`${entry} is listed as failing, and did not fail.`);
  for (const tool of mustReach)
    if (!reached.has(tool)) verdict.problems.push(`No call of ${tool} reached the upstream.`);
  return verdict;
}
