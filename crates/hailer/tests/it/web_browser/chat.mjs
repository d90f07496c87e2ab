// Writing and reading in a room, and a tab that outlives its server.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { open, page, press, say, see } from "./rig.mjs";

/** @param {string[]} words */
async function serve(...words) {
  const server = spawn("hailer", ["web", ...words, "--json"], { stdio: ["ignore", "pipe", "inherit"] });
  const [printed] = await once(server.stdout, "data");
  const stop = () => (server.kill(), once(server, "exit"));
  return { url: new URL(JSON.parse(String(printed)).url), stop };
}

export default async function () {
  const first = await serve("0");
  say(`The start.\n\n${"A paragraph of some length.\n\n".repeat(200)}The end.`);
  say(`| ${"internationalisation | ".repeat(9)}\n|${"-|".repeat(9)}`);
  await page.goto(first.url.href);
  await open("/rooms/project");
  const cell = await page.locator(".text th").first().boundingBox();
  assert.ok(cell && cell.height < 40, "a wide table breaks no word");

  // What is typed before the server has answered is a new draft. What it refuses comes back.
  const box = page.getByRole("textbox", { name: "Write to #project" });
  await page.evaluate(() => {
    const { fetch } = window;
    const released = new Promise((done) => addEventListener("release", done));
    window.fetch = (...words) => released.then(() => fetch(...words));
  });
  await box.pressSequentially("one\ntwo\nthree");
  assert.equal(await box.inputValue(), "three");
  await page.evaluate(() => dispatchEvent(new Event("release")));
  await page.locator(".text", { hasText: "two" }).waitFor();
  assert.deepEqual((await page.locator("#log .text").allInnerTexts()).slice(-2), ["one", "two"]);
  await box.fill("  ");
  await box.press("Enter");
  await page.locator("#toast.bad", { hasText: "the text is empty" }).waitFor();
  assert.equal(await box.inputValue(), "  ");
  await press("Close");
  await page.locator("#toast p").waitFor({ state: "hidden" });

  // A reader who has scrolled up stays there, and is told of what comes.
  await page.evaluate(() => scrollTo(0, 0));
  say("news");
  await press("New messages below");
  await page.locator("#newer").waitFor({ state: "hidden" });
  await page.getByRole("link", { name: "Read all of it" }).click();
  await page.locator("html[data-live=true] #thread").waitFor();
  const start = await page.getByText("The start.").boundingBox();
  assert.ok(start && start.y > 0 && start.y < 300, "a long message opens at its start");

  // The tab goes on working after a restart, until a new key is asked for.
  await open("/rooms/project");
  await first.stop();
  await see("Not connected");
  const second = await serve(first.url.port);
  say("after the restart");
  await see("after the restart");
  await open("/tasks");
  await second.stop();
  const third = await serve(first.url.port, "--new-key");
  await page.reload();
  await see("This page needs its link");
  await third.stop();
}
