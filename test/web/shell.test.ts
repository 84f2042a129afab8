import { expect } from "vitest";
import { browserTest, checkScreen, useUi } from "./support/browser.ts";

const ui = useUi();

browserTest("an unknown address says so and leads home", async () => {
  const page = await ui.open("/no/such/page");
  await page.getByRole("heading", { name: "There is nothing at this address" }).waitFor();
  await checkScreen(page, "not-found");
  expect(await page.getByRole("link", { name: "Go to Decisions" }).getAttribute("href")).toBe("/");
});
