// Keeps the page current.
// The server renders everything; with scripts off, the page still works by reloading.

import { closeToast, sendForms } from "./forms.js";
import { keepingFocus, morph } from "./morph.js";
import { completeNames } from "./names.js";
import { holdingMoved } from "./presses.js";
import { unlock, withSecret } from "./secret.js";

document.documentElement.dataset.script = "";
await unlock();

/** @param {string} id */
const byId = (id) => document.getElementById(id);
const root = document.documentElement;
Object.assign(document.querySelector(".skip") ?? {}, { href: new URL("#main", location.href), hidden: false });

// Ages

/** @type {[number, string][]} */
const UNITS = [[86_400, "d"], [3600, "h"], [60, "m"], [1, "s"]];

/** @param {ParentNode} within */
function tickAges(within) {
  for (const time of within.querySelectorAll("time.age")) {
    const seconds = Math.max(0, Date.now() - Date.parse(time.getAttribute("datetime") ?? "")) / 1000;
    const [size, unit] = UNITS.find(([least]) => seconds >= least) ?? [1, "s"];
    const text = `${Math.floor(seconds / size)}${unit}`;
    if (time.textContent !== text) time.textContent = text;
  }
}
setInterval(() => document.hidden || tickAges(document), 1000);

// Updates

// A room scrolls with the page. An agent's conversation has a box of its own, which counts from its end.
const isAtEnd = () => {
  const box = byId("conversation");
  return (box ? -box.scrollTop : root.scrollHeight - root.scrollTop - root.clientHeight) < 80;
};
function goToEnd() {
  if (byId("log")?.closest(".room")) scrollTo(0, root.scrollHeight);
  else byId("conversation")?.scrollTo(0, 0);
}
const lastMessage = () => byId("log")?.lastElementChild?.id;

/** @param {boolean} isShown */
const tellOfNewer = (isShown) => byId("newer")?.toggleAttribute("hidden", !isShown);
byId("newer")?.addEventListener("click", goToEnd);
addEventListener("scroll", () => isAtEnd() && tellOfNewer(false), { capture: true });

/** @param {string} markup */
function update(markup) {
  const fresh = new DOMParser().parseFromString(markup, "text/html").getElementById("app");
  const shown = byId("app");
  if (!fresh || !shown) return;
  // A page that could not be rendered this time is no reason to throw away a draft.
  if (fresh.classList.contains("bare") && !shown.classList.contains("bare")) {
    report(fresh.querySelector("h1")?.textContent ?? "");
    return;
  }
  const [follows, last] = [byId("log") && !byId("latest") && isAtEnd(), lastMessage()];
  tickAges(fresh);
  holdingMoved(() => {
    keepingFocus(() => morph(shown, fresh));
    if (follows) goToEnd();
  });
  if (lastMessage() !== last && !isAtEnd()) tellOfNewer(true);
  document.title = shown.dataset.title ?? "";
  report("");
  tabs.postMessage(COUNT.exec(document.title)?.[0]); // oxlint-disable-line require-post-message-target-origin
}

/** @param {string} trouble */
function report(trouble) {
  root.dataset.live = String(!trouble);
  byId("connection")?.replaceChildren(trouble);
}

const address = new URL(location.href);
const from = byId("room")?.dataset.from;
if (from) address.searchParams.set("from", from);

/**
 * Follows the server until the signal is given.
 * @param {AbortSignal} until
 */
function follow(until) {
  const stream = new EventSource(withSecret(address));
  until.addEventListener("abort", () => stream.close());
  stream.addEventListener("message", (event) => update(JSON.parse(event.data)));
  stream.addEventListener("error", () => {
    if (stream.readyState !== EventSource.CLOSED) return report("Not connected. Trying again…");
    report("Not connected. If hailer web has a new key, open the link that it printed.");
    setTimeout(() => until.aborted || follow(until), 5000);
  });
}

// A browser allows six connections to a server, so hidden tabs share one, and are told the count.
const COUNT = /^(\(\d+\) )?/;
const tabs = new BroadcastChannel("needs");
tabs.addEventListener("message", ({ data }) => {
  if (document.hidden) document.title = document.title.replace(COUNT, data);
});

let following = new AbortController();
function connect() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  if (!document.hidden || !navigator.locks) return follow(signal);
  const keep = () => {
    follow(signal);
    return new Promise((done) => signal.addEventListener("abort", done));
  };
  navigator.locks.request("hidden tab", { signal }, keep).catch(() => {});
}
document.addEventListener("visibilitychange", connect);
addEventListener("pageshow", (event) => event.persisted && connect());
addEventListener("pagehide", () => following.abort());
if (!byId("app")?.classList.contains("bare")) connect();

const chosen = document.querySelector(".chosen");
if (chosen && !location.hash) chosen.scrollIntoView({ block: chosen.clientHeight > innerHeight / 2 ? "start" : "center" });
else if (byId("room") && !location.hash) goToEnd();

// The server filters the agents too, as the words are typed.
if (location.pathname.endsWith("/agents")) {
  byId("filter")?.addEventListener("input", ({ target }) => {
    address.searchParams.set("q", target instanceof HTMLInputElement ? target.value : "");
    history.replaceState(history.state, "", address);
    connect();
  });
}

sendForms(goToEnd);

const [write, nameList] = [byId("write"), byId("names")];
if (write instanceof HTMLTextAreaElement && nameList) completeNames(write, nameList);

// Keys

/** @param {EventTarget | null} kept */
function closeChips(kept) {
  for (const chip of document.querySelectorAll("details:is(.chip, .confirm)[open]")) {
    if (!(kept instanceof Node && chip.contains(kept))) chip.removeAttribute("open");
  }
}
document.addEventListener("click", (event) => closeChips(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    closeChips(null);
    closeToast();
  }
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
  if (event.key === "/" && !isTyping && !event.metaKey && !event.ctrlKey) {
    event.preventDefault();
    byId("search")?.focus();
  }
});
