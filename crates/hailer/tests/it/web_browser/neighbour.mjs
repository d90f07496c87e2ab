// A server on another port gets nothing that opens the page.

import assert from "node:assert/strict";
import { createServer as createSite } from "node:http";
import { browser, context, hailer, link, open, page, secondLink, secret, see } from "./rig.mjs";

export default async function () {
  /** @type {string[]} */
  const seen = [];
  const site = createSite((request, response) => {
    seen.push(`${request.url} ${request.rawHeaders}`);
    const to = new URL(String(request.url), "http://site").searchParams.get("to");
    response.writeHead(to ? 302 : 200, { "content-type": "text/html", ...(to && { location: to }) }).end('<a href="/">A site</a>');
  });
  await new Promise((done) => site.listen(0, "127.0.0.1", () => done(null)).unref());
  const there = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (site.address()).port}`;
  const { origin } = new URL(link);
  hailer("send", "--as", "lead", "--room", "general", `[the site](${there}/linked)`);

  // The link is clicked on another site's page.
  await page.goto(there.replace("127.0.0.1", "localhost"));
  await page.getByRole("link", { name: "A site" }).evaluate((it, to) => it.setAttribute("href", to), `${link}&from=site`);
  await page.getByRole("link", { name: "A site" }).click();
  await page.locator("html[data-live=true]").waitFor();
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
  await plain.getByRole("button", { name: "I am back" }).click();
  await plain.getByRole("button", { name: "I am away" }).waitFor();
  await Promise.all([linked, tab, stranger, plain].map((it) => it.close()));
}
