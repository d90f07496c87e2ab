// The page with a real client, a real run and a linked machine behind it.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { hailer, link, open, page, press, say, secret, see } from "./rig.mjs";

/** A tunnel to the server that can be cut. */
async function tunnel() {
  /** @type {import("node:net").Socket[]} */
  const sockets = [];
  const url = new URL(link);
  const [port, state] = [Number(url.port), { isUp: true }];
  const server = createServer((near) => {
    if (!state.isUp) return void near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", () => done(null)).unref());
  url.port = String(/** @type {import("node:net").AddressInfo} */ (server.address()).port);
  /** @param {boolean} isUp */
  const set = (isUp) => {
    state.isUp = isUp;
    for (const socket of sockets.splice(0)) socket.destroy();
  };
  return { url: url.href, set };
}

export default async function () {
  const line = await tunnel();
  await page.goto(line.url);
  await page.locator("html[data-live=true]").waitFor();
  assert.ok(!page.url().includes(secret), "the secret leaves the address bar");

  // A message appears with no reload, and leaves a draft alone.
  await open("/rooms/project");
  const box = page.getByRole("textbox", { name: "Write to #project" });
  await box.pressSequentially("@a");
  say("the **build** is green");
  await page.locator(".text strong", { hasText: "build" }).waitFor();

  // Markup stays text.
  const markup = `<script>document.title = "ran"</script> <img src=x onerror="document.title = 'ran'">`;
  say(`${markup}\n\n![chart](http://other.test/a.png) [run](javascript:alert(1))`);
  await see(markup);
  assert.equal(await page.locator("#log :is(script, img, a[href^=javascript])").count(), 0);

  // What is said while the line is down is all there afterwards, in order.
  line.set(false);
  await see("Not connected");
  for (const n of [1, 2, 3]) say(`missed ${n}`);
  line.set(true);
  await see("missed 3");
  assert.deepEqual(await page.getByText(/^missed \d/).allTextContents(), ["missed 1", "missed 2", "missed 3"]);

  // By keyboard alone: complete the name, and post. The receipt follows, and opens into the attempts.
  await page.keyboard.press("Enter");
  await page.keyboard.type("the schema changed");
  await page.keyboard.press("Enter");
  await page.getByText("api: delivered").click();
  await see("woken by inbox");
  await see("the model took a step with it");
  assert.equal(await box.inputValue(), "");

  // On a phone: write to it, allow what its client then asks, and read its transcript and screen.
  await page.setViewportSize({ width: 375, height: 700 });
  await open("/agents/api");
  await page.getByRole("textbox", { name: "Write to api" }).fill("make the file");
  await press("Send");
  await page.locator("#own-needs .cause", { hasText: "touch made" }).waitFor();
  await press("Allow");
  await page.getByRole("link", { name: "Transcript" }).click();
  await page.locator("#transcript .by-tool", { hasText: "touch made" }).waitFor();
  await page.locator("#transcript .by-model", { hasText: "The file is made" }).waitFor();
  await page.getByRole("link", { name: "Screen", exact: true }).click();
  await page.locator("#screen pre", { hasText: "The file is made" }).waitFor();
  await page.setViewportSize({ width: 1280, height: 800 });

  // A run's log grows on the page, and the run can be cancelled there.
  hailer("send", "--as", "lead", "--to", "builder", "compile it");
  await open("/agents/builder?tab=runs");
  await page.locator("#runs .output", { hasText: "__init__.py" }).waitFor();
  writeFileSync("go-on", "");
  await page.locator("#runs .output", { hasText: "2*3*4" }).waitFor();
  await press("Cancel");
  await page.locator("#runs .tag", { hasText: "cancelled" }).waitFor();

  // The filter works as it is typed, and finds an agent of the linked machine.
  await open("/agents");
  await page.getByRole("searchbox", { name: "Filter the agents" }).pressSequentially("box");
  await page.locator("#agent-api").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "far@box" }).click();
  await page.getByRole("textbox", { name: "Write to far@box" }).fill("hello there");
  await press("Send");
  await page.locator("#conversation", { hasText: "hello there" }).waitFor();

  // Approve starts a subscription, and Unsubscribe ends it.
  await open("/");
  hailer("subscribe", "--as", "lead", "api");
  await page.waitForFunction(() => document.title.startsWith("(1) "));
  await press("Approve");
  await see("Nothing needs you");
  assert.equal(hailer("subscriptions").subscriptions[0].state, "active");
  await page.locator("#agent-api .watched").waitFor();
  await page.getByText("watching 1").click();
  await press("Unsubscribe");
  await page.locator("#agent-api .watched").waitFor({ state: "detached" });
  assert.deepEqual(hailer("subscriptions").subscriptions, []);

  await page.keyboard.press("/");
  await page.keyboard.type("schema\n");
  await see("1 message with “schema”");
  await page.locator(".hit mark", { hasText: "schema" }).waitFor();
}
