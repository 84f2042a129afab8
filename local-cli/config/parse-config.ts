import { z } from "zod";
import { label } from "../../core/contract/records/common.ts";
import { profileDefinition } from "../../core/contract/records/profile.ts";
import { parseDataFile, validateData } from "./data-file.ts";
import type { Layer } from "./layers.ts";

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const acceptedRoute = z.object({
  id: z.string().optional(),
  client: z.string(),
  serverName: z.string(),
  reason: z.string().optional(),
});

const configFile = z.object({
  version: z.literal("1", "this release reads version 1").optional(),
  // A Map, so that a profile may be called `constructor` or `__proto__`.
  profiles: z
    .preprocess(
      (value) => (isMapping(value) ? new Map(Object.entries(value)) : value),
      z.map(label, profileDefinition, "expected profiles by name"),
    )
    .default(() => new Map()),
  acceptedRisks: z.object({ directMcp: z.array(acceptedRoute).default([]) }).prefault({}),
});

export type ConfigValues = Omit<z.output<typeof configFile>, "version">;

/** Maps merge and everything else replaces. A key without a value is the same as no key. */
function merge(base: unknown, over: unknown): unknown {
  if (!isMapping(over)) return over;
  const merged = new Map(isMapping(base) ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(over)) {
    if (value !== null) merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

export function parseConfig(layers: readonly Layer[]): ConfigValues {
  const code = "invalid_config";
  const files = layers.map(({ path, text }) => parseDataFile(path, text, { code, scalarsAsText: true }));
  const mapping = z.looseObject({}, "expected keys such as `version` and `profiles`");
  for (const file of files) validateData(file.value, mapping, [file], code);
  const merged = files.reduce<unknown>((base, file) => merge(base, file.value), {});
  const { profiles, acceptedRisks } = validateData(merged, configFile, files, code);
  return { profiles, acceptedRisks };
}
