// @ts-check
// Filters a list as one types.
import { refresh } from "./live.js";

let timer = 0;
/** Asks for what was typed and not yet asked for. @type {(() => void) | null} */
let waiting = null;
let shown = Promise.resolve();

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  const region = document.getElementById(form?.dataset.filters ?? "");
  if (!form || !region) return;
  waiting = () => {
    const url = new URL(location.href);
    url.search = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value).map(([name, value]) => [name, String(value)])));
    history.replaceState(null, "", url);
    shown = refresh(region);
  };
  clearTimeout(timer);
  timer = setTimeout(filtered, 150);
});

/**
 * Resolves when the list matches all that was typed.
 * @returns {Promise<void>}
 */
export function filtered() {
  waiting?.();
  waiting = null;
  return shown;
}
