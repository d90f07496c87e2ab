// The browser, and the steps that all parts share. Arguments: the browser, the parts to run, the printed
// link, and that of a second home.

import { execFileSync } from "node:child_process";
import { chromium, firefox } from "playwright-core";

const executablePath = process.argv[2];
export const [link, secondLink] = process.argv.slice(4);
const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
const args = ["--no-first-run", ...quiet.map((it) => `--disable-${it}`)];
// A stock Firefox is driven over WebDriver BiDi.
export const isFirefox = executablePath.includes("firefox");
export const browser = await (isFirefox ? firefox.launch({ executablePath, channel: "moz-firefox" }) : chromium.launch({ executablePath, args }));
export const context = await browser.newContext();
context.setDefaultTimeout(90_000);
export const page = await context.newPage();

export const secret = String(new URL(link).searchParams.get("key"));

/** @type {string[]} */
export const faults = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("console", (line) => line.text().includes("Content Security") && faults.push(line.text()));
page.on("request", (it) => ["127.0.0.1", "localhost"].includes(new URL(it.url()).hostname) || faults.push(it.url()));

/** @param {string[]} words */
export const hailer = (...words) => JSON.parse(execFileSync("hailer", [...words, "--json"], { encoding: "utf8" }));
/** @param {string} text */
export const say = (text) => hailer("send", "--as", "lead", text);
/** @param {string} text */
export const see = (text) => page.getByText(text).first().waitFor();
/** @param {string} name */
export const press = (name) => page.getByRole("button", { name, exact: true }).first().click();

/** @param {string} path */
export async function open(path) {
  await page.goto(new URL(path, new URL(page.url()).origin).href);
  await page.locator("html[data-live=true]").waitFor();
}
