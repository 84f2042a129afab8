import { SwitchboardError } from "../contract/errors/index.ts";
import type { MissingSecretRef } from "../contract/records/mandate.ts";

export function missingSecretError(missing: MissingSecretRef[]): SwitchboardError | undefined {
  if (missing.length === 0) return undefined;
  const needs = missing.map(({ ref, profiles }) => `${ref} (for ${profiles.join(", ")})`).join(", ");
  return new SwitchboardError("missing_secret", `A person has yet to set the secret ${needs}.`, {
    nextActions: missing.map(({ ref }) => `switchboard secrets set ${ref} --value-stdin`),
    details: { refs: missing.map(({ ref }) => ref) },
  });
}
