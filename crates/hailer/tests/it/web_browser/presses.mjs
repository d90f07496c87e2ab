// One press is one action.

import assert from "node:assert/strict";
import { hailer, isFirefox, link, open, page, press, see } from "./rig.mjs";

export default async function () {
  const remove = page.getByRole("button", { name: "Remove" });
  /** @param {string} text */
  const add = (text) => hailer("schedule", "add", "--as", "lead", "--in", "1h", text);
  for (const n of [1, 2, 3, 4, 5, 6]) add(`job ${n}`);
  let posts = 0;
  page.on("request", (it) => it.method() === "POST" && posts++);
  // The page's time passes only when the test says so, however slow the machine is.
  await page.clock.install();
  // The page must not scroll as it shrinks, since the rows would then stay where they are.
  await page.setViewportSize({ width: 1280, height: 1600 });
  await page.goto(link);
  await open("/controls");
  await page.clock.pauseAt(Date.now() + 3_600_000);
  /** @param {number} count */
  const left = (count) => remove.nth(count).waitFor({ state: "detached" });
  /**
   * Lets the buttons settle, and checks how many presses have been sent and how many schedules are left.
   * @param {number} sent
   * @param {number} kept
   */
  const settle = async (sent, kept) => {
    await page.locator("[aria-busy]").waitFor({ state: "detached" });
    await page.clock.runFor(1000);
    assert.deepEqual([posts, hailer("schedule", "list").schedules.length], [sent, kept]);
  };
  await remove.first().scrollIntoViewIfNeeded();
  const box = await remove.first().boundingBox();
  assert.ok(box);
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];

  // A double tap, whose second half meets the row that has moved up.
  await page.mouse.click(x, y);
  await left(5);
  await page.mouse.click(x, y);
  await settle(1, 5);

  // A double click is one, however slow.
  await remove.first().click();
  await left(4);
  await settle(2, 4);
  // BiDi cannot send the second half alone.
  if (!isFirefox) {
    await remove.first().hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await settle(2, 4);
  }

  // Enter that is held, and then pressed again.
  await remove.first().focus();
  await page.keyboard.down("Enter");
  await left(3);
  await settle(3, 3);
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await page.keyboard.press("Enter");
  await settle(3, 3);

  // An update from elsewhere, just before a click.
  await remove.first().hover();
  hailer("schedule", "remove", hailer("schedule", "list").schedules[0].id);
  await left(2);
  await remove.first().click({ force: true });
  await see("nothing was done");
  await settle(3, 2);

  // A switch does not flip back.
  await press("I am away");
  await page.getByRole("button", { name: "I am back" }).click({ force: true });
  await settle(4, 2);
  assert.equal(hailer("presence").state, "away");
}
