// Keeps the page current, sends its forms without leaving it, and completes names.
// The server renders everything; with scripts off, the page still works by reloading.

import { guardPresses, hold, holdingMoved } from "./presses.js";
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

/**
 * What a node stands for. A row or a form is never reused for another item, as the focus would go with it.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return "";
  if (node.id || !node.matches("li, form")) return node.id;
  return `${node.getAttribute("action")} ${node.querySelector("input[type=hidden]")?.getAttribute("value")}`;
}

/**
 * Makes `shown` like `fresh` and keeps its nodes, so that focus, drafts and opened rows stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.hasAttribute("data-own")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || name === "aria-disabled" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const unused = Array.from(shown.childNodes);
  const pairs = Array.from(fresh.childNodes, (child) => {
    const place = unused.findIndex((it) => it.nodeName === child.nodeName && keyOf(it) === keyOf(child));
    return { child, old: place < 0 ? undefined : unused.splice(place, 1)[0] };
  });
  for (const gone of unused) gone.remove();
  pairs.forEach(({ child, old }, place) => {
    const there = shown.childNodes[place] ?? null;
    if (there !== old) shown.insertBefore(old ?? child, there);
    if (old) morph(old, child);
  });
}

const isAtEnd = () => root.scrollHeight - root.scrollTop - root.clientHeight < 80;
const goToEnd = () => scrollTo(0, root.scrollHeight);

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
  const follows = byId("log") && byId("composer") && isAtEnd();
  tickAges(fresh);
  holdingMoved(() => {
    morph(shown, fresh);
    if (follows) goToEnd();
  });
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
    report("Not connected. If hailer web was restarted, open the link that it printed.");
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

if (byId("room") && !location.hash) goToEnd();
else document.querySelector(".chosen")?.scrollIntoView({ block: "center" });

// Forms

let toastTimer = 0;
/**
 * @param {string} text
 * @param {boolean} ok
 */
function toast(text, ok) {
  const box = byId("toast");
  box?.replaceChildren(text);
  box?.classList.toggle("bad", !ok);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => box?.replaceChildren(), ok ? 3000 + text.length * 40 : 15_000);
}

guardPresses((text) => toast(text, false));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const fields = () => new URLSearchParams(Array.from(new FormData(form), ([key, value]) => [key, String(value)]));
  const body = fields();
  try {
    const answer = await fetch(withSecret(form.action), { method: "POST", body });
    // What was typed meanwhile is a new draft.
    if (answer.ok && String(fields()) === String(body)) form.reset();
    if (answer.ok && form.id === "composer") goToEnd();
    const said = await answer.text();
    const isLocked = answer.headers.get("content-type")?.startsWith("text/html");
    toast(isLocked ? "Nothing was done. Open the link that hailer web printed." : said, answer.ok);
  } catch {
    toast("No answer from hailer web. Your text is still here.", false);
  } finally {
    form.ariaBusy = null;
    if (form.matches(".press")) form.querySelectorAll("button").forEach(hold);
  }
});

// Completing @names

/**
 * @param {HTMLTextAreaElement} box
 * @param {HTMLElement} list
 */
function completeNames(box, list) {
  /** @type {string[]} */
  let offered = [];
  let [typed, chosen] = ["", 0];

  function show() {
    list.hidden = offered.length === 0;
    const options = offered.map((name, place) => {
      const option = document.createElement("li");
      const ariaSelected = String(place === chosen);
      return Object.assign(option, { id: `name-${place}`, role: "option", textContent: name, ariaSelected });
    });
    list.replaceChildren(...options);
    if (list.hidden) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `name-${chosen}`);
  }

  /** @param {string[]} names */
  function offer(names) {
    [offered, chosen] = [names.slice(0, 8), 0];
    show();
  }

  /** @param {string} name */
  function take(name) {
    box.setRangeText(`${name} `, box.selectionStart - typed.length, box.selectionStart, "end");
    offer([]);
  }

  box.addEventListener("input", () => {
    const match = /(?:^|[\s(])@([\w.@-]*)$/.exec(box.value.slice(0, box.selectionStart));
    const names = (match && byId("app")?.dataset.names?.split(", ")) || [];
    typed = match?.[1].toLowerCase() ?? "";
    offer(names.filter((name) => name && name.startsWith(typed)));
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key];
    if (event.isComposing || event.shiftKey) return;
    if (list.hidden) {
      // A phone's keyboard has no Shift+Enter.
      if (event.key !== "Enter" || matchMedia("(pointer: coarse)").matches) return;
      box.form?.requestSubmit();
    } else if (step !== undefined) {
      chosen = (chosen + step) % offered.length;
      show();
    } else if (event.key === "Enter" || event.key === "Tab") take(offered[chosen]);
    else if (event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
  });
  box.addEventListener("blur", () => offer([]));
  box.addEventListener("click", () => offer([]));
  list.addEventListener("mousedown", (event) => {
    event.preventDefault();
    if (event.target instanceof HTMLLIElement) take(event.target.textContent ?? "");
  });
}

const [write, nameList] = [byId("write"), byId("names")];
if (write instanceof HTMLTextAreaElement && nameList) completeNames(write, nameList);

// Keys

/** @param {EventTarget | null} kept */
function closeChips(kept) {
  for (const chip of document.querySelectorAll("details.chip[open]")) {
    if (!(kept instanceof Node && chip.contains(kept))) chip.removeAttribute("open");
  }
}
document.addEventListener("click", (event) => closeChips(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeChips(null);
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
  if (event.key === "/" && !isTyping && !event.metaKey && !event.ctrlKey) {
    event.preventDefault();
    byId("search")?.focus();
  }
});
