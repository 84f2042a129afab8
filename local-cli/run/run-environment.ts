import { isDeepStrictEqual } from "node:util";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Profile } from "../../core/contract/records/profile.ts";
import type { Terms } from "../../core/contract/records/terms.ts";
import { variablesOf } from "../../core/mandates/profile.ts";
import type { Keyholder, ProfileEnvironment } from "../upstreams/keyholder.ts";

/** Of two plain values the later profile's wins. Which of two credentials a command acts with is not guessed. */
export function findVariableClash(profiles: Profile[]): SwitchboardError | undefined {
  const setters = new Map<string, { profile: string; value: unknown }>();
  for (const { name: profile, definition } of profiles) {
    for (const [name, value] of Object.entries(variablesOf(definition, "run"))) {
      const earlier = setters.get(name);
      setters.set(name, { profile, value });
      if (!earlier || isDeepStrictEqual(earlier.value, value)) continue;
      if (typeof value === "string" && typeof earlier.value === "string") continue;
      const message = `The profiles ${earlier.profile} and ${profile} both set ${name}. Run this under a mandate that has only one of them.`;
      return new SwitchboardError("run_failed", message);
    }
  }
  return undefined;
}

export async function releaseEnvironment(
  keyholder: Keyholder,
  { mandate, profiles }: Terms,
): Promise<ProfileEnvironment> {
  const parts = await Promise.all(
    profiles.map((profile) => keyholder.environmentOf(profile, "run", mandate.mandateUid)),
  );
  return {
    env: Object.fromEntries(parts.flatMap(({ env }) => Object.entries(env))),
    secrets: parts.flatMap(({ secrets }) => secrets),
  };
}
