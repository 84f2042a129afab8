import { z } from "zod";
import { operation } from "../operation.ts";
import { supervisionMode } from "../records/messaging-settings.ts";

const setup = z.object({
  completed: z.boolean().describe("Until it is, the web UI opens on its first-run wizard."),
  mode: supervisionMode,
  policy: z.string().describe("The reviewer's rubric: the setting `review_policy`."),
});

export const setupOperations = {
  setup_get: operation({
    summary: "Reads what the first-run wizard asks for, and whether it has been finished.",
    input: z.strictObject({}),
    output: setup,
    access: { key: ["read", "admin"], session: "viewer" },
    readOnly: true,
    route: "GET /api/setup",
  }),
  setup_save: operation({
    summary: "Changes the given parts together, and answers once they are in force.",
    input: z.strictObject({
      completed: z.boolean().optional(),
      mode: supervisionMode.optional(),
      policy: z.string().nullable().optional().describe("null restores the default."),
    }),
    output: setup,
    access: { key: ["admin"], session: "owner" },
    readOnly: false,
    route: "POST /api/setup",
  }),
};
