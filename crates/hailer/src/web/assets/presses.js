// One press is one action, on the item that the person saw. A button is off for a moment after it has
// appeared, moved or been pressed.

/** Longer than a double click, and than it takes to see a change and hold back. */
const SETTLE_MS = 700;
/** Less than the gap between two buttons. */
const SLACK_PX = 3;

const buttons = () => Array.from(document.querySelectorAll("form:is(.press, .answer) button"));

/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();

/** @param {Element} button */
export function hold(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(timers.get(button));
  timers.set(button, window.setTimeout(() => button.removeAttribute("aria-disabled"), SETTLE_MS));
}

/**
 * Makes a change to the page, and holds each button that is not where it was.
 * @param {() => void} change
 */
export function holdingMoved(change) {
  const before = new Map(buttons().map((button) => [button, button.getBoundingClientRect()]));
  change();
  for (const button of buttons()) {
    const [was, is] = [before.get(button), button.getBoundingClientRect()];
    if (!was || Math.hypot(is.x - was.x, is.y - was.y) > SLACK_PX) hold(button);
  }
}

/** @param {(text: string) => void} tell Says why a press did nothing. */
export function guardPresses(tell) {
  buttons().forEach(hold);
  let pressedAt = -Infinity;
  document.addEventListener("click", (event) => {
    const control = event.target instanceof Element && event.target.closest("button, a");
    if (!control) return;
    // Enter in a box counts as a click on its button. The box keeps the focus wherever it moves.
    const isFromBox = event.detail === 0 && control.closest(".answer");
    if (isFromBox || (event.detail <= 1 && !control.hasAttribute("aria-disabled"))) {
      pressedAt = event.timeStamp;
      return;
    }
    event.preventDefault();
    // A repeat must not hide what the first press did.
    if (event.detail <= 1 && event.timeStamp - pressedAt > SETTLE_MS) {
      tell("That button had only just come there, so nothing was done. Check it and press again.");
    }
  });
  document.addEventListener("keydown", (event) => {
    const isOnButton = event.target instanceof HTMLButtonElement;
    if (event.repeat && event.key === "Enter" && isOnButton) event.preventDefault();
  });
}
