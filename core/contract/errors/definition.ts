import type { ErrorSpecs } from "./spec.ts";

export const definitionErrors = {
  "harness.not_found": { status: 404, message: "No such harness.", nextActions: ["Call harness_list."] },
  "harness.version_not_found": {
    status: 404,
    message: "No such harness version.",
    nextActions: ["Call harness_get, which lists a harness's versions."],
  },
  "harness.part_not_found": {
    status: 404,
    message: "The version has no such role, node, edge or policy.",
    nextActions: ["Call harness_get_version, which shows every part with its id."],
  },
  "harness.immutable": {
    status: 409,
    message: "A published version cannot be changed.",
    nextActions: ["Call harness_create_version, with from_version_id to begin from a copy."],
  },
  "harness.not_published": {
    status: 409,
    message: "Only a published version can run.",
    nextActions: ["Call harness_validate, then harness_publish."],
  },
  "harness.archived": {
    status: 409,
    message: "An archived harness starts no run.",
    nextActions: ["Call harness_update with archived: false."],
  },
  "harness.invalid": { status: 422, message: "The definition has problems that block publishing." },
  "harness.invalid_file": { status: 400, message: "The file is not a harness definition." },
  "output.schema_invalid": { status: 400, message: "That is not a valid JSON Schema." },
  "policy.not_enforced": {
    status: 200,
    message:
      "Only `tools` policies are enforced, and only for work.* and council.* calls: " +
      "nothing here constrains an agent's shell, files or other services.",
  },
  "flow_node.not_found": {
    status: 404,
    message: "No such flow node.",
    nextActions: ["Call flow_node_search."],
  },
  "flow_node.key_taken": { status: 409, message: "A flow node has that key. Choose another." },
} as const satisfies ErrorSpecs;
