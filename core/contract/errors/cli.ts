import type { ErrorSpecs } from "./spec.ts";

const usage = (message: string): { status: 400; message: string } => ({ status: 400, message });

export const cliErrors = {
  missing_required_option: usage("A required option is missing."),
  missing_required_argument: usage("A required argument is missing."),
  unknown_option: usage("The command has no such option."),
  invalid_command: usage("The command line is not valid."),
  invalid_cwd: usage("--cwd does not name a folder."),
  invalid_connection: usage("The control plane's address or token is not usable."),
  person_required: {
    status: 403,
    message: "Inside an agent's process, the stored key does not decide or change settings.",
    nextActions: ["Ask the person you work for to do this in their own terminal or in the web UI."],
  },
  command_failed: { status: 500, message: "The command failed unexpectedly." },

  port_in_use: { status: 409, message: "Another program is listening on that port." },
  state_in_use: { status: 409, message: "Another control plane is using that state folder." },
  start_failed: { status: 500, message: "The control plane could not be started." },

  missing_mandate_options: usage("A mandate needs a task, --agent, --profiles and --lease."),
  conflicting_mandate_sources: usage("Give --from or --from-authority, not both."),
  mandate_git_binding_failed: usage("The mandate could not be bound to a git branch."),
  mandate_branch_mismatch: usage("--branch is not the branch that is checked out."),
  child_mandate_git_binding_failed: usage("The child mandate could not be bound to a git branch."),
  child_mandate_branch_mismatch: usage("--branch is not the branch that is checked out."),
  active_mandate_failed: { status: 403, message: "The mandate is closed." },
  invalid_handoff_state: usage("--state must be completed, blocked or cancelled."),
  mandate_status_failed: usage("The status could not be read."),
  mandate_report_failed: usage("The report could not be made."),
  mandate_escalate_failed: usage("The escalation could not be made."),
  invalid_log_limit: usage("--log-limit must be a whole number above 0."),

  invalid_status: usage("--status must be pending, approved, denied, stale or expired."),
  missing_mandate: usage("This needs a mandate."),
  invalid_scope: usage("--include-children cannot be combined with --all."),
  invalid_watch_options: usage("--interval and --timeout need --watch."),
  invalid_watch_duration: usage("A duration is a whole number and s or m, such as 30s."),
  invalid_watch_interval: usage("--interval must be from 1s to 1m."),
  missing_watch_timeout: usage("--watch with --json needs --timeout, so that the payload is complete."),
  watch_timeout_too_long: usage("--watch with --json can last 10m at most."),
  approval_requests_failed: usage("The requests could not be listed."),

  no_stdio_profiles: usage("No profile has an upstream, so there are no tools to list."),
  secret_resolution_failed: { status: 424, message: "A secret that a profile names has not been set." },
  tool_surface_failed: { status: 502, message: "The tools could not be listed." },
  invalid_limit: usage("--limit must be a whole number above 0."),

  missing_secret_input: usage("Pipe the value in with --value-stdin, or run this in a terminal."),
  secret_set_failed: usage("The secret could not be stored."),
  secret_remove_failed: usage("The secret could not be removed."),
  audit_chain_broken: { status: 409, message: "The audit log does not verify." },
} as const satisfies ErrorSpecs;
