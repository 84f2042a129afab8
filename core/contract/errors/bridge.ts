import type { ErrorSpecs } from "./spec.ts";

export const bridgeErrors = {
  repo_mismatch: { status: 403, message: "The mandate is for another repo." },
  worktree_mismatch: { status: 403, message: "The mandate is for another worktree." },
  branch_mismatch: { status: 403, message: "The mandate is for another branch." },
  no_mandate: { status: 403, message: "No mandate is bound to this connection, so it has no upstream tool." },
  invalid_approval_wait: {
    status: 400,
    message: "--approval-wait takes 0, or a whole number and s or m, up to 10m.",
  },
  profile_not_stdio: { status: 400, message: "The profile has no stdio upstream." },
  handoff_closed: { status: 403, message: "The mandate is closed, so nothing runs under it." },
  missing_profiles: { status: 404, message: "A profile of the mandate is not registered." },
  run_command_denied: { status: 403, message: "The mandate does not permit this command." },
  command_not_found: { status: 404, message: "No such command." },
  run_failed: { status: 500, message: "The command could not be run." },
} as const satisfies ErrorSpecs;
