import type { Profile } from "../../core/contract/records/profile.ts";
import { shellLine } from "../../core/shell-words.ts";
import type { Place } from "../git/place.ts";
import { loadPreset, presetPlaces } from "../presets/catalogue.ts";
import { profileFor } from "../presets/mandate-source.ts";

/** A way to a mandate with a policy: from a preset where one fits, else from an authority map. */
export function grantAdvice({ repoPath }: Place, profiles: readonly Profile[]): string[] {
  const definitions = new Map(profiles.map(({ name, definition }) => [name, definition]));
  const fitting = presetPlaces(repoPath).filter(({ id }) =>
    profileFor(loadPreset(repoPath, id), definitions),
  );
  if (fitting.length > 0)
    return fitting.map(({ id }) => shellLine("switchboard", "mandate", "create", "--from", id));
  return profiles
    .filter(({ definition }) => definition.upstream)
    .map(({ name }) => shellLine("switchboard", "authority", "draft", "--profile", name));
}
