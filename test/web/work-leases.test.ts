import { expect } from "vitest";
import { publishHarness } from "../support/publish-harness.ts";
import { browserTest, checkScreen, useUi } from "./support/browser.ts";

const ui = useUi();

browserTest(
  "a run starts on a chosen mandate, and leads to its step's mandate and its conversation",
  async () => {
    const admin = ui.server.client();
    const repo = "example.test/acme/shop";
    await admin.call("profile_put", {
      repo,
      name: "db",
      definition: { upstream: { type: "stdio", command: "db" } },
    });
    const terms = { agent_role: "lead", profiles: ["db"], lease: "1d", repo, branch: "main" };
    const { mandate_id } = await admin.call("mandate_create", { ...terms, task: "migrate" });
    await admin.call("mandate_create", { ...terms, task: "other" });
    await publishHarness(admin, "scoped", {
      roles: [{ key: "worker", authority: { allow: ["db_read", "db_write"], gates: ["db_write"] } }],
      nodes: [
        { name: "make", type: "task", config: { role_key: "worker" } },
        { name: "done", type: "end" },
      ],
      edges: [{ from: "make", to: "done" }],
    });

    const page = await ui.open("/harnesses/scoped");
    await page.getByText("db_read").waitFor();
    await checkScreen(page, "role-authority");
    await page.getByRole("button", { name: "Start a run" }).click();
    await page.getByLabel("Mandate").selectOption(mandate_id);
    await page.getByRole("dialog").locator("summary").click();
    await page.getByLabel("Channel").fill("ci");
    await page.getByRole("button", { name: "Start", exact: true }).click();
    await page.waitForURL("**/runs/r.*");

    const { work_item_id, run_id, step_id } = (await admin.call("work_list_available", {})).items[0]!;
    expect((await admin.call("harness_get_run", { run_id })).mandate_id).toBe(mandate_id);
    const claim = await admin.call("work_claim", { work_item_id, agent_id: "ann" });
    await page.goto(`${ui.server.url}/runs/${run_id}?step=${step_id}`);
    const stepMandate = page.getByRole("region", { name: "make" }).getByRole("link", { name: "Mandate" });
    await stepMandate.waitFor();
    await checkScreen(page, "run-authority");
    await stepMandate.click();
    await page.waitForURL(`**/mandates/${claim.mandate_id}`);
    await page.getByRole("link", { name: `make · ${work_item_id}` }).click();
    await page.getByRole("link", { name: "Conversation", exact: true }).click();
    await page.getByText('ann claimed "make".').waitFor();
  },
);
