// @ts-check
// "/" searches, the arrows or j and k walk the services, and Escape closes a menu.
import { filtered } from "./filter.js";

const rows = ".service .name a";

/** @param {number} step */
function walk(step) {
  const links = [...document.querySelectorAll(rows)];
  const at = links.findIndex((link) => link === document.activeElement) + step;
  const next = at === -1 ? document.getElementById("search") : links[Math.max(0, at)];
  if (next instanceof HTMLElement) next.focus();
}

function openRow() {
  if (document.activeElement instanceof HTMLElement && document.activeElement.matches(rows)) document.activeElement.click();
}

/** Keys that come before the search's results are in apply to those results, in order. */
let queue = Promise.resolve();
let queued = 0;

/** @param {() => void} action */
function whenFiltered(action) {
  queued++;
  queue = queue.then(filtered).then(() => {
    queued--;
    action();
  });
}

/** @param {EventTarget | null} [unlessInside] */
function closeMenus(unlessInside) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (unlessInside instanceof Node && menu.contains(unlessInside)) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary")?.focus();
    menu.removeAttribute("open");
  }
}

document.addEventListener("click", ({ target }) => closeMenus(target));
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
  if (key === "Escape") return closeMenus();

  const search = document.getElementById("search");
  const inList = target === search || target.matches(rows);
  if (inList && key === "ArrowDown") whenFiltered(() => walk(1));
  else if (inList && key === "ArrowUp") whenFiltered(() => walk(-1));
  else if (inList && key === "Enter" && queued > 0) whenFiltered(openRow);
  else if (target.matches("input, textarea, select")) return;
  else if (key === "/" && search) search.focus();
  else if (key === "j") walk(1);
  else if (key === "k") walk(-1);
  else return;
  event.preventDefault();
});
