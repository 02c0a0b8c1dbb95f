// @ts-check
// After a change: the same place on the page, and a result to copy or dismiss.

const place = "tocsin-place";

addEventListener("submit", (event) => {
  if (!event.defaultPrevented) sessionStorage.setItem(place, JSON.stringify({ path: location.pathname, top: scrollY }));
});

const left = JSON.parse(sessionStorage.getItem(place) ?? "null");
sessionStorage.removeItem(place);
// An address with a fragment names its own place.
if (left?.path === location.pathname && !location.hash && document.querySelector(".result")) scrollTo(0, left.top);

/** @param {HTMLElement} button */
async function copy(button) {
  const field = button.previousElementSibling;
  if (!(field instanceof HTMLInputElement)) return;
  field.select();
  // Only HTTPS and localhost have navigator.clipboard, and it may refuse.
  const copied = await navigator.clipboard?.writeText(field.value).then(() => true, () => false);
  button.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof HTMLElement)) return;
  if (event.target.matches("[data-copy]")) copy(event.target);
  if (event.target.matches(".dismiss")) {
    event.preventDefault();
    event.target.closest(".result")?.remove();
  }
});

document.addEventListener("focusin", ({ target }) => {
  if (target instanceof HTMLInputElement && target.readOnly) target.select();
});
