// Runs the named parts, one after the other in one browser.

import assert from "node:assert/strict";
import { browser, faults, page } from "./rig.mjs";

try {
  // oxlint-disable-next-line no-await-in-loop
  for (const part of process.argv[3].split(",")) await (await import(`./${part}.mjs`)).default();
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
