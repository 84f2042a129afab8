const KiB = 1024;
const MiB = 1024 * KiB;

/** Every stated limit. `docs/limits.md` repeats this table, and a test keeps the two alike. */
export const limits = {
  request_bytes: 1 * MiB,
  gateway_request_bytes: 8 * MiB,
  upstream_reply_bytes: 16 * MiB,
  json_depth: 64,
  page_items: 500,
  requests_per_second: 200,
  sign_in_requests_per_minute: 120,
  wait_ms: 55_000,
  secret_bytes: 64 * KiB,
  delegation_depth: 16,
  mandates_per_tree: 10_000,
  pending_approvals_per_mandate: 100,
  patterns_per_list: 1000,
  policy_bytes: 256 * KiB,
  handoff_bytes: 128 * KiB,
  lease_events: 100,
  approval_arguments_bytes: 256 * KiB,
  audited_arguments_bytes: 4 * KiB,
  tools_per_profile: 1000,
  message_bytes: 64 * KiB,
  members_per_channel: 200,
  state_doc_bytes: 64 * KiB,
  schema_bytes: 64 * KiB,
  step_output_bytes: 256 * KiB,
  nodes_per_harness: 500,
  edges_per_harness: 2000,
  roles_per_harness: 100,
  policies_per_harness: 100,
  definition_bytes: 768 * KiB,
  flow_nodes_per_step: 100,
  council_seats: 50,
  parallel_items: 1000,
  gathered_output_bytes: 1 * MiB,
  steps_per_run: 100_000,
  automatic_steps_in_a_row: 2000,
  max_wait_seconds: 24 * 3600,
} as const;

export type LimitName = keyof typeof limits;
