import type { Revision } from "../support/mcp-client.ts";

/** `SCENARIO`, or `SCENARIO:CHECK` where the rest of that scenario must pass, under the reason why it fails. */
export type ExpectedFailures = Record<string, string[]>;

const undeclared = (capability: string) =>
  `The gateway governs tools only, and does not declare ${capability}.`;
const named = (prefix: string, ...endings: string[]) => endings.map((ending) => `${prefix}-${ending}`);

const noInput =
  "An upstream's request for sampling or input is refused with upstream_needs_input, not relayed.";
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
  "2025-11-25": {
    [undeclared("resources")]: [...resources, "resources-subscribe", "resources-unsubscribe"],
    [undeclared("prompts")]: prompts,
    [undeclared("completions")]: ["completion-complete"],
    [undeclared("logging")]: ["logging-set-level", "tools-call-with-logging"],
    [noInput]: [
      "tools-call-sampling",
      "tools-call-elicitation",
      "elicitation-sep1034-defaults",
      "elicitation-sep1330-enums",
    ],
    "Resuming a stream is optional. The gateway keeps nothing between requests, so its events have no ids.": [
      "server-sse-polling:server-sse-priming-event",
      "server-sse-polling:server-sse-retry-field",
    ],
  },
  "2026-07-28": {
    [undeclared("resources")]: [
      ...resources,
      "sep-2164-resource-not-found",
      "caching:sep-2549-resources-list-caching-hints",
      "caching:sep-2549-resources-templates-list-caching-hints",
    ],
    [undeclared("prompts")]: [
      ...prompts,
      "input-required-result-non-tool-request",
      "caching:sep-2549-prompts-list-caching-hints",
    ],
    [undeclared("completions")]: ["completion-complete"],
    [undeclared("the tasks extension")]: named(
      "tasks",
      "lifecycle",
      "capability-negotiation",
      "wire-fields",
      "request-state-removal",
      "mrtr-input",
      "request-headers",
      "dispatch-and-envelope",
      "required-task-error",
      "mrtr-composition",
    ),
    [noInput]: named(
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
    "Error -32021 tells a client that declaring sampling would help. It would not: the answer is upstream_needs_input.":
      [
        "server-stateless:sep-2575-server-rejects-undeclared-capability",
        "server-stateless:sep-2575-missing-capability-http-400",
      ],
  },
} satisfies Partial<Record<Revision, ExpectedFailures>>;
