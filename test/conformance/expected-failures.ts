import type { Revision } from "../support/mcp-client.ts";
import type { Exchange } from "./exchanges.ts";

export interface ExpectedFailure {
  reason: string;
  /** One exchange of each scenario must fit, or it failed for some other reason. */
  shownBy: (exchange: Exchange) => boolean;
  /** `SCENARIO`, or `SCENARIO:CHECK` where the rest of that scenario must pass. */
  entries: string[];
}

const named = (prefix: string, ...endings: string[]) => endings.map((ending) => `${prefix}-${ending}`);

const undeclared = (capability: string, entries: string[]): ExpectedFailure => ({
  reason: `The gateway does not declare ${capability}, and answers "Method not found".`,
  shownBy: ({ method, outcome }) => outcome === "-32601" && capability.startsWith(method.split("/")[0]!),
  entries,
});

const noInput = (entries: string[]): ExpectedFailure => ({
  reason: "An upstream's request for sampling or input is refused with upstream_needs_input, not relayed.",
  shownBy: ({ outcome }) => outcome === "upstream_needs_input",
  entries,
});

const wasServed = ({ tool, outcome }: Exchange) => tool !== undefined && outcome === "ok";

const resources = named("resources", "list", "read-text", "read-binary", "templates-read");
const prompts = named(
  "prompts",
  "list",
  "get-simple",
  "get-with-args",
  "get-embedded-resource",
  "get-with-image",
);

export const expectedFailures = {
  "2025-11-25": [
    undeclared("resources", [...resources, "resources-subscribe", "resources-unsubscribe"]),
    undeclared("prompts", prompts),
    undeclared("completions", ["completion-complete"]),
    undeclared("logging", ["logging-set-level", "tools-call-with-logging"]),
    noInput([
      "tools-call-sampling",
      "tools-call-elicitation",
      "elicitation-sep1034-defaults",
      "elicitation-sep1330-enums",
    ]),
    {
      reason:
        "Resuming a stream is optional. The gateway keeps nothing between requests, so its events have no ids.",
      shownBy: wasServed,
      entries: named("server-sse-polling:server-sse", "priming-event", "retry-field"),
    },
  ],
  "2026-07-28": [
    undeclared("resources", [
      ...resources,
      "sep-2164-resource-not-found",
      "caching:sep-2549-resources-list-caching-hints",
      "caching:sep-2549-resources-templates-list-caching-hints",
    ]),
    undeclared("prompts", [
      ...prompts,
      "input-required-result-non-tool-request",
      "caching:sep-2549-prompts-list-caching-hints",
    ]),
    undeclared("completions", ["completion-complete"]),
    {
      reason:
        "The gateway does not declare the tasks extension: a call gets its result, never a task. " +
        "Some of these also call greet, a name that no profile's tool can have.",
      shownBy: wasServed,
      entries: named(
        "tasks",
        "lifecycle",
        "capability-negotiation",
        "wire-fields",
        "request-state-removal",
        "request-headers",
        "dispatch-and-envelope",
        "required-task-error",
      ),
    },
    noInput([
      ...named(
        "input-required-result",
        "basic-elicitation",
        "basic-sampling",
        "basic-list-roots",
        "request-state",
        "multiple-input-requests",
        "multi-round",
        "missing-input-response",
        "result-type",
        "tampered-state",
        "capability-check",
        "validate-input",
      ),
      ...named("tasks", "mrtr-input", "mrtr-composition"),
    ]),
  ],
} satisfies Partial<Record<Revision, ExpectedFailure[]>>;
