import type { EventDraft } from "../../core/audit/chain.ts";
import type { OutputOf } from "../../core/contract/operations/index.ts";
import type { DefinitionProblem, Validation, VersionContent } from "../../core/contract/records/harness.ts";
import { digestJson } from "../../core/digest.ts";
import { withIds, withoutIds } from "../../core/harness/authoring/content.ts";
import { invalidDefinition, validateDefinition } from "../../core/harness/validate/index.ts";
import type { Handler } from "../context.ts";
import { changeWorkspace } from "../workspace/change-workspace.ts";
import { harnessVersions } from "./d1-tables.ts";
import { requireOwnWorkspace } from "./own-workspace.ts";
import { toHarnessAt, toVersion } from "./records.ts";
import { type Rows, newHarness, newId, published, saveHarness, withDraft } from "./rows.ts";
import { chooseVersion, findHarness, isVersion, requireVersion } from "./store.ts";

export function validateContent(content: VersionContent): Validation {
  const { valid, problems, warnings } = validateDefinition(withoutIds(content));
  const ids = new Map<string | null, string>(content.nodes.map((node) => [node.name, node.node_id]));
  const identified = (found: DefinitionProblem): DefinitionProblem => ({
    ...found,
    node_id: ids.get(found.node),
  });
  return { valid, problems: problems.map(identified), warnings: warnings.map(identified) };
}

/** The digest ties the audit chain to exactly what was published. */
function publication({ harness, version }: Rows): EventDraft {
  const digest = digestJson(withoutIds(version.content));
  const payload = { name: harness.name, harness_version_id: version.id, version: version.version, digest };
  return { type: "harness.published", subject: harness.id, payload };
}

export const publishVersion: Handler<"harness_publish"> = (context, input) =>
  changeWorkspace(context, async (db, now) => {
    const draft = await chooseVersion(db, context.workspace, input);
    const validation = validateContent(draft.version.content);
    const { warnings } = validation;
    if (draft.version.publishedAt) return { result: { ...toVersion(draft.version), warnings } };
    if (!validation.valid) throw invalidDefinition(validation);
    const { harness, version } = published(draft, now);
    return {
      result: { ...toVersion(version), warnings },
      event: publication({ harness, version }),
      writes: [
        saveHarness(db, harness),
        db
          .update(harnessVersions)
          .set({ publishedAt: version.publishedAt })
          .where(isVersion(context.workspace, version.id)),
      ],
    };
  });

export const applyHarness: Handler<"harness_apply"> = async (context, input) => {
  requireOwnWorkspace(context, input.workspace_id);
  const { workspace } = context;
  const { definition, changelog, description = null, type = null } = input;
  const validation = validateDefinition(definition);
  if (!validation.valid) throw invalidDefinition(validation);
  const digest = digestJson(definition);

  type Applied = Omit<OutputOf<"harness_apply">, "warnings">;
  const applied = await changeWorkspace<Applied>(context, async (db, now) => {
    const old = await findHarness(db, workspace, input.name);
    const described = old ? { ...old, description, type } : newHarness(context, input, now);
    const latest = old?.publishedVersionId && (await requireVersion(db, workspace, old.publishedVersionId));
    if (latest && digestJson(withoutIds(latest.content)) === digest) {
      const result = toHarnessAt(described, latest);
      if (old.description === description && old.type === type)
        return { result: { ...result, change: "unchanged" } };
      return {
        result: { ...result, change: "described" },
        event: { type: "harness.updated", subject: old.id, payload: { name: old.name, description, type } },
        writes: [saveHarness(db, described)],
      };
    }
    const draft = withDraft(context, described, { content: withIds(definition, newId), changelog }, now);
    const { harness, version } = published(draft, now);
    return {
      result: { ...toHarnessAt(harness, version), change: old ? "published" : "created" },
      event: publication({ harness, version }),
      writes: [saveHarness(db, harness), db.insert(harnessVersions).values(version)],
    };
  });
  return { ...applied, warnings: validation.warnings };
};
