// Merges an update into the page.

/**
 * What a node stands for. A row or a form is never reused for another item, as the focus would go with it.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return "";
  const own = node.id || node.getAttribute("data-key");
  if (own || !node.matches("li, form")) return own ?? "";
  // An answer's box stays as long as its card, with its draft.
  if (node.matches(".answer")) return "answer";
  return `${node.getAttribute("action")} ${node.querySelector("input[type=hidden]")?.getAttribute("value")}`;
}

/**
 * Makes `shown` like `fresh` and keeps its nodes, so that focus, drafts and opened rows stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
export function morph(shown, fresh) {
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

/**
 * Makes a change to the page. If that takes the focus away, it goes to the card that follows, and never to a button.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const focused = document.activeElement;
  const cards = Array.from(document.querySelectorAll(".need"));
  const place = cards.findIndex((card) => card.contains(focused));
  change();
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  const near = place < 0 ? [] : [...cards.slice(place), ...cards.slice(0, place).toReversed()];
  const next = [focused, ...near, document.getElementById("main")].find((it) => it?.isConnected);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}
