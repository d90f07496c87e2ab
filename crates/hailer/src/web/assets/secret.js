// Keeps the secret in the browser's storage, which unlike a cookie belongs to one port, and out of the
// address bar and the links.

const base = /** @type {HTMLBaseElement} */ (document.querySelector("base"));
const given = new URL(base.href).pathname;

/** @returns {string | null} */
function stored() {
  try {
    return localStorage.getItem("base");
  } catch {
    return null;
  }
}

/**
 * The address at which the server answers for one of the page's.
 * @param {string | URL} address
 */
export function withSecret(address) {
  const url = new URL(address);
  // It is read each time, as another tab may have brought a new key.
  if (base.getAttribute("href") === "/") url.pathname = (stored() ?? "/") + url.pathname.slice(1);
  return url;
}

function putAway() {
  try {
    localStorage.setItem("base", given);
  } catch {
    // With no storage, only the address can carry it.
    return;
  }
  base.setAttribute("href", "/");
  const url = new URL(location.href);
  url.pathname = url.pathname.slice(given.length - 1);
  history.replaceState(history.state, "", url);
}

/** @param {Element} locked */
async function fetchPage(locked) {
  const answer = stored() ? await fetch(withSecret(location.href)).catch(() => null) : null;
  const fresh = new DOMParser().parseFromString((await answer?.text()) ?? "", "text/html");
  const app = fresh.querySelector("#app:not(.locked)");
  if (!app) return locked.classList.remove("locked");
  document.title = fresh.title;
  locked.replaceWith(app);
  // The browser would have done these, had the page been there from the start.
  const target = document.getElementById(location.hash.slice(1));
  target?.scrollIntoView();
  target?.focus();
  if (history.state) scrollTo(0, history.state.top);
}

/** Takes the secret from the address, or fetches the page with the one that is kept. */
export async function unlock() {
  const locked = document.querySelector(".locked");
  if (locked) await fetchPage(locked);
  else putAway();
  addEventListener("scrollend", () => history.replaceState({ top: scrollY }, ""));
}
