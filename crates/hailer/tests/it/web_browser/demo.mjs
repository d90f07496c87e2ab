// The demo answers, and each view is accessible and fits, on a desk in light and on a phone in dark.

import assert from "node:assert/strict";
import axe from "axe-core";
import { faults, link, open, page, press, see } from "./rig.mjs";

/** @param {string} where */
async function check(where) {
  await page.evaluate(axe.source);
  const { violations } = /** @type {axe.AxeResults} */ (await page.evaluate("axe.run({ resultTypes: ['violations'] })"));
  for (const { id, impact, nodes } of violations) {
    if (impact === "serious" || impact === "critical") faults.push(`${where}: ${id}: ${nodes[0].html}`);
  }
  const spill = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  if (spill > 0) faults.push(`${where}: ${spill}px too wide`);
}

export default async function () {
  await page.goto(link);
  await open("/agents/docs");
  await page.getByRole("textbox").fill("Are you there?");
  await press("Send");
  await open("/");
  await see("I am a scripted stand-in");
  await press("Tonight");
  await see("went to lead");
  await page.getByRole("button", { name: "Tonight" }).waitFor({ state: "detached" });
  assert.ok(await page.evaluate(() => document.activeElement?.matches(".need")), "the focus goes to the next card");
  await see("Staging is low on disk");
  const thread = await page.getByRole("link", { name: "See the attempts" }).getAttribute("href");

  const looks = /** @type {const} */ ([["light", 1280], ["dark", 375]]);
  for (const path of ["/", "/rooms/shop", String(thread), "/agents/lead", "/agents/storefront?tab=transcript", "/tasks", "/tokens", "/timeline", "/controls"]) {
    /* oxlint-disable no-await-in-loop */
    await open(path);
    for (const [colorScheme, width] of looks) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await check(`${path}, ${colorScheme}`);
    }
  }
}
