// Drives the page in headless Chromium. Arguments: the browser, `use` or `audit`, and the printed link.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { connect, createServer } from "node:net";
import axe from "axe-core";
import { chromium } from "playwright-core";

const [executablePath, part, link] = process.argv.slice(2);
const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
const args = ["--no-first-run", ...quiet.map((it) => `--disable-${it}`)];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage();
page.setDefaultTimeout(90_000);

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("console", (line) => line.text().includes("Content Security") && faults.push(line.text()));
page.on("request", (it) => new URL(it.url()).hostname === "127.0.0.1" || faults.push(it.url()));

/** @param {string[]} words */
const hailer = (...words) => JSON.parse(execFileSync("hailer", [...words, "--json"], { encoding: "utf8" }));
/** @param {string} text */
const say = (text) => hailer("send", "--as", "lead", text);
/** @param {string} text */
const see = (text) => page.getByText(text).first().waitFor();
/** @param {string} name */
const press = (name) => page.getByRole("button", { name, exact: true }).first().click();

/** @param {string} path */
async function open(path) {
  await page.goto(new URL(path, page.url()).href);
  await page.locator("html[data-live=true]").waitFor();
}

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

async function use() {
  const line = await tunnel();
  await page.goto(line.url);
  assert.ok(!page.url().includes("key="), "the secret leaves the address bar");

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
  await see("rung by inbox");
  await see("the model took a step with it");
  assert.equal(await box.inputValue(), "");

  await open("/agents/api");
  await page.locator("#screen pre", { hasText: "Claude Code" }).waitFor();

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
}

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

async function audit() {
  await page.goto(link);
  await open("/agents/docs");
  await page.getByRole("textbox").fill("Are you there?");
  await press("Send");
  await open("/");
  await see("I am a scripted stand-in");
  await press("Tonight");
  await see("went to lead");
  await see("Staging is low on disk");
  const thread = await page.getByRole("link", { name: "See the attempts" }).getAttribute("href");

  const looks = /** @type {const} */ ([["light", 1280], ["dark", 375]]);
  for (const path of ["/", "/rooms/shop", String(thread), "/agents/lead", "/timeline", "/controls"]) {
    /* oxlint-disable no-await-in-loop */
    await open(path);
    for (const [colorScheme, width] of looks) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await check(`${path}, ${colorScheme}`);
    }
  }
}

try {
  await (part === "use" ? use() : audit());
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
