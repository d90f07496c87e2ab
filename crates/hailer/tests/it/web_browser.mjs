// Drives the page in headless Chromium. Arguments: the browser, the part to run, the printed link, and
// that of a second home.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createServer as createSite } from "node:http";
import { connect, createServer } from "node:net";
import axe from "axe-core";
import { chromium } from "playwright-core";

const [executablePath, part, link, secondLink] = process.argv.slice(2);
const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
const args = ["--no-first-run", ...quiet.map((it) => `--disable-${it}`)];
const browser = await chromium.launch({ executablePath, args });
const context = await browser.newContext();
context.setDefaultTimeout(90_000);
const page = await context.newPage();

const secret = String(new URL(link).searchParams.get("key"));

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
  await page.goto(new URL(path, new URL(page.url()).origin).href);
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

async function neighbour() {
  /** @type {string[]} */
  const seen = [];
  const site = createSite((request, response) => {
    seen.push(`${request.url} ${request.rawHeaders}`);
    const to = new URL(String(request.url), "http://site").searchParams.get("to");
    response.writeHead(to ? 302 : 200, { "content-type": "text/html", ...(to && { location: to }) }).end("A site");
  });
  await new Promise((done) => site.listen(0, "127.0.0.1", () => done(null)).unref());
  const there = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (site.address()).port}`;
  const { origin } = new URL(link);
  hailer("send", "--as", "lead", "--room", "general", `[the site](${there}/linked)`);

  await page.goto(link);
  await open("/rooms/general");
  const [linked] = await Promise.all([context.waitForEvent("page"), page.getByText("the site").click()]);
  await linked.getByText("A site").waitFor();
  await page.evaluate((to) => location.assign(to), `${there}/?to=/rooms/general`);
  await see("A site");
  await page.goto(`${there}/?to=/`);
  seen.push(await page.evaluate(() => JSON.stringify([document.cookie, document.referrer, window.name, localStorage])));
  assert.ok(!seen.join().includes(secret), seen.join("\n"));
  assert.deepEqual(await context.cookies(), [], "no path has a cookie");

  // Beside another home's page, a plain address, a new tab and a reload all show this one.
  await linked.goto(secondLink);
  await linked.getByText("hailer setup").waitFor();
  const tab = await context.newPage();
  await tab.goto(`${origin}/rooms/general`);
  await tab.reload();
  hailer("send", "--as", "lead", "--room", "general", "still live");
  await tab.getByText("still live").waitFor();
  assert.ok(!(await tab.content()).includes(secret), "a copied link holds no secret");
  await linked.reload();
  await linked.getByText("hailer setup").waitFor();

  const stranger = await browser.newPage();
  await stranger.goto(`${origin}/rooms/general`);
  await stranger.getByText("this page needs its link").waitFor();

  const plain = await browser.newPage({ javaScriptEnabled: false });
  await plain.goto(link);
  await plain.getByRole("link", { name: "general" }).first().click();
  await plain.getByRole("textbox", { name: "Write to #general" }).fill("with no script");
  await plain.getByRole("button", { name: "Send" }).click();
  await plain.locator("#log").getByText("with no script").waitFor();
  await plain.getByRole("link", { name: "Controls" }).click();
  await plain.getByRole("button", { name: "I am away" }).click();
  await plain.getByRole("button", { name: "I am back" }).waitFor();
}

async function presses() {
  const remove = page.getByRole("button", { name: "Remove" });
  /** @param {string} text */
  const add = (text) => hailer("schedule", "add", "--as", "lead", "--in", "1h", text);
  for (const n of [1, 2, 3, 4, 5, 6]) add(`job ${n}`);
  let posts = 0;
  page.on("request", (it) => it.method() === "POST" && posts++);
  // The page's time passes only when the test says so, however slow the machine is.
  await page.clock.install();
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
  await remove.first().hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await settle(2, 4);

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

try {
  const run = { use, audit, neighbour, presses }[part];
  assert.ok(run, part);
  await run();
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
