// @ts-check
// Runs "test now" in place, asks before removing, and shows the sections that apply.
import { fetchPart } from "./live.js";

/**
 * @param {HTMLFormElement} form
 * @returns {URLSearchParams}
 */
function valuesOf(form) {
  return new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

document.addEventListener("submit", async (event) => {
  const { submitter: button, target: form } = event;
  if (!(button instanceof HTMLButtonElement && form instanceof HTMLFormElement)) return;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return event.preventDefault();

  const outcome = document.getElementById(button.dataset.outcome ?? "");
  if (!outcome) return;
  event.preventDefault();
  const body = valuesOf(form);
  body.set(button.name, button.value);
  // Each press is a new test, and the button is off until this one ends.
  body.delete("once");
  button.disabled = true;
  outcome.textContent = "Testing…";
  // These are about what the form held when it was last sent.
  for (const old of document.querySelectorAll(".problem, .problems")) old.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
  try {
    // A check has its own time limit, which may be long.
    const part = await fetchPart(location.href, outcome.id, { method: "POST", body, signal: null });
    outcome.replaceChildren(...part.childNodes);
  } catch (error) {
    outcome.textContent = `The test could not be run: ${error instanceof Error ? error.message : error}`;
  }
  button.disabled = false;
  button.focus();
  outcome.scrollIntoView({ block: "center" });
});

// A section with data-when="kind=url" shows only while that choice is made.
function showChosenSections() {
  for (const section of document.querySelectorAll("form [data-when]")) {
    const form = section.closest("form");
    if (!(section instanceof HTMLElement) || !form) continue;
    const [name, value] = String(section.dataset.when).split("=");
    section.hidden = valuesOf(form).get(name) !== value;
    // A browser would refuse to send a form for half a date that nobody can see.
    for (const field of section.querySelectorAll("input[type^=date], input[type=time]")) field.toggleAttribute("disabled", section.hidden);
  }
}

document.addEventListener("change", showChosenSections);
showChosenSections();

// A new definition's name follows its title, until someone types a name.
document.addEventListener("input", ({ target }) => {
  const name = document.getElementById("field-name");
  if (!(name instanceof HTMLInputElement && target instanceof HTMLInputElement) || name.defaultValue) return;
  if (target === name) name.dataset.typed = "yes";
  if (target.id !== "field-title" || name.dataset.typed) return;
  const words = target.value.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [];
  name.value = words.join("-").slice(0, 50);
});
