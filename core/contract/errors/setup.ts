import type { ErrorSpecs } from "./spec.ts";

const listPresets = ["switchboard presets list"];

export const setupErrors = {
  invalid_config: { status: 400, message: "A config file is not valid." },
  invalid_preset: { status: 400, message: "A preset file is not valid." },
  unknown_provider_preset: { status: 404, message: "No such preset.", nextActions: listPresets },
  conflicting_provider_add_modes: { status: 400, message: "Give either --dry-run or --write." },
  provider_add_failed: { status: 400, message: "The preset's profile could not be added." },
  provider_setup_failed: { status: 400, message: "The preset could not be set up." },
  provider_auth_failed: { status: 400, message: "The provider's credential could not be stored." },
  provider_preset_render_failed: { status: 400, message: "The options do not make a valid profile." },
  provider_preset_check_failed: { status: 502, message: "The profile's tools could not be listed." },
  provider_preset_profile_mismatch: { status: 400, message: "The profile is for another provider." },
  invalid_timeout: { status: 400, message: "--timeout-ms takes a whole number from 1 to 55000." },
  live_stripe_key_rejected: { status: 400, message: "That is a live Stripe key. Use a test-mode key." },
  credential_rejected: { status: 400, message: "The preset does not take that kind of credential." },
  authority_draft_failed: { status: 502, message: "The authority map could not be drafted." },
  authority_map_check_failed: { status: 400, message: "The authority map could not be read." },
  authority_map_load_failed: { status: 400, message: "The authority map could not be read." },
  authority_map_invalid: { status: 400, message: "The authority map contradicts itself." },
  authority_map_needs_review: { status: 400, message: "The authority map needs a person's review." },
  authority_map_profile_mismatch: { status: 400, message: "The authority map is for another profile." },
  authority_map_profile_not_found: { status: 404, message: "The authority map's profile is not configured." },
  authority_map_namespace_mismatch: { status: 400, message: "The profile has another namespace now." },
  invalid_client_config: { status: 400, message: "An MCP client's config file is not valid." },
  install_failed: { status: 400, message: "The client's config could not be changed." },
  import_write_failed: { status: 400, message: "The servers could not be imported." },
  doctor_failed: { status: 400, message: "A check failed." },
} as const satisfies ErrorSpecs;
