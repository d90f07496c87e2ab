// Sends the page's forms without leaving it, and says in one line what came of each.

import { guardPresses, hold } from "./presses.js";
import { withSecret } from "./secret.js";

/** What went well needs no more than a glance. Anything else stays until it is closed. */
const GLANCE_MS = 5000;
let timer = 0;

/**
 * @param {string} text
 * @param {string} tone
 */
function toast(text, tone) {
  const box = document.getElementById("toast");
  if (!box) return;
  box.className = tone;
  box.querySelector("p")?.replaceChildren(text);
  clearTimeout(timer);
  if (tone === "good") timer = window.setTimeout(closeToast, GLANCE_MS);
}

export const closeToast = () => toast("", "");

/**
 * True if it was done.
 * @param {string} action
 * @param {URLSearchParams} body
 */
async function post(action, body) {
  try {
    const answer = await fetch(withSecret(action), { method: "POST", body });
    const [tone, said] = [answer.headers.get("hailer-tone"), await answer.text()];
    const why = answer.status === 403 ? "Open the link that hailer web printed." : said;
    toast(tone ? said : `Nothing was done. ${why}`, tone ?? "bad");
    return answer.ok;
  } catch {
    toast("No answer from hailer web. Any text of yours is still in its box.", "bad");
    return false;
  }
}

/** Messages leave in the order in which they were written. */
let queue = Promise.resolve(true);

/**
 * @param {HTMLFormElement} form
 * @param {() => void} onSent
 */
async function submit(form, onSent) {
  const body = new URLSearchParams(Array.from(new FormData(form), ([key, value]) => [key, String(value)]));
  const box = form.querySelector("[name=text]");
  if (box instanceof HTMLInputElement || box instanceof HTMLTextAreaElement) {
    // The box is emptied at once, so that whatever is typed from now on is a new draft.
    const [text, action] = [box.value, form.action];
    form.reset();
    queue = queue.then(() => post(action, body));
    if (await queue) onSent();
    else box.value = [text, box.value].filter(Boolean).join(box instanceof HTMLInputElement ? " " : "\n");
  } else if (!form.ariaBusy) {
    form.ariaBusy = "true";
    await post(form.action, body);
    form.ariaBusy = null;
    form.querySelectorAll("button").forEach(hold);
    form.closest(".confirm")?.removeAttribute("open");
  }
}

/** @param {() => void} onWritten Called once a message from the box to write is stored. */
export function sendForms(onWritten) {
  guardPresses((text) => toast(text, "warn"));
  document.querySelector("#toast button")?.addEventListener("click", closeToast);
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
    event.preventDefault();
    submit(form, () => form.id === "composer" && onWritten());
  });
}
