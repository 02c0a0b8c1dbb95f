// @ts-check
// Keeps each [data-live] region current by asking for it again. Plain requests
// pass any proxy, and any instance of a cluster can answer them.
import { holdsText, morph } from "./morph.js";
import { localise } from "./times.js";

/** The session is over, or access is gone. */
class Gone extends Error {}

/**
 * Fetches a page. The server may answer with the element of that id alone.
 * @param {string} url
 * @param {string} id
 * @param {RequestInit} [init]
 * @returns {Promise<HTMLElement>}
 */
export async function fetchPart(url, id, init) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000), ...init, headers: { "Tocsin-Part": id } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.redirected) throw new Gone("you are signed out");
  // A proxy's own 404 only means that the server is away.
  const cause = page.getElementById("cause");
  if (cause && [403, 404].includes(response.status)) throw new Gone(String(cause.textContent));
  const part = page.getElementById(id);
  if (!part) throw new Error(`${url} answered ${response.status}`);
  localise(part);
  return part;
}

/** While a form is on its way, nothing may change under the pointer, or reload. */
let sentAt = -Infinity;
const sending = () => performance.now() - sentAt < 60_000;
addEventListener("submit", (event) => event.defaultPrevented || (sentAt = performance.now()));
addEventListener("pageshow", () => (sentAt = -Infinity));

/** The newest update of each region. @type {Map<string, Promise<void>>} */
const newest = new Map();

/**
 * Resolves when the region shows an answer at least as new as this call.
 * @param {HTMLElement} region
 * @returns {Promise<void>}
 */
export function refresh(region) {
  /** @type {Promise<void>} */
  const update = fetchPart(location.href, region.id)
    .catch((/** @type {Error} */ error) => error)
    .then((answer) => (newest.get(region.id) === update ? apply(region, answer) : newest.get(region.id)));
  newest.set(region.id, update);
  return update;
}

/**
 * @param {HTMLElement} region
 * @param {HTMLElement | Error} answer
 */
function apply(region, answer) {
  if (sending()) return;
  // The page itself says what comes next, but loading it would lose what was typed.
  const gone = answer instanceof Gone;
  if (gone && !holdsText(document)) return location.reload();
  document.getElementById("gone")?.toggleAttribute("hidden", !gone);
  document.getElementById("offline")?.toggleAttribute("hidden", gone || !(answer instanceof Error));
  if (answer instanceof Error) return;

  const focused = document.activeElement;
  morph(region, answer);
  const again = focused?.isConnected ? focused : document.getElementById(focused?.id ?? "");
  if (again instanceof HTMLElement && again !== document.activeElement) again.focus({ preventScroll: true });
  announce(region);
  document.dispatchEvent(new Event("tocsin:refreshed"));
}

/**
 * Carries the news to the tab and to screen readers.
 * @param {HTMLElement} region
 */
function announce({ dataset: { title, icon } }) {
  if (!title || !icon || document.title === title) return;
  document.title = title;
  document.querySelector("link[rel=icon]")?.setAttribute("href", icon);
  document.getElementById("news")?.replaceChildren(title);
}

/** A hidden tab only has its title and icon to keep current. */
const hiddenSeconds = 60;

export function keepLive() {
  for (const region of document.querySelectorAll("[data-live]")) {
    if (!(region instanceof HTMLElement)) continue;
    let timer = 0;
    const later = () => {
      clearTimeout(timer);
      timer = setTimeout(now, 1000 * (document.hidden ? hiddenSeconds : Number(region.dataset.live)));
    };
    const now = () => refresh(region).finally(later);
    document.addEventListener("visibilitychange", () => document.hidden || now());
    later();
  }
}
