// Completes @names in the box to write, and sends on Enter.

/**
 * @param {HTMLTextAreaElement} box
 * @param {HTMLElement} list
 */
export function completeNames(box, list) {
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
    const match = /(?:^|[\s(])@([\w./@-]*)$/.exec(box.value.slice(0, box.selectionStart));
    const names = (match && document.getElementById("app")?.dataset.names?.split(", ")) || [];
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
