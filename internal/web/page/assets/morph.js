// @ts-check
// Updates a part of the page without taking away what the reader holds.

/**
 * Reports whether a form that changes something has text in it.
 * @param {Node} root
 * @returns {boolean}
 */
export function holdsText(root) {
  if (!(root instanceof Element || root instanceof Document)) return false;
  /** @type {NodeListOf<HTMLInputElement | HTMLTextAreaElement>} */
  const fields = root.querySelectorAll("form[method=post] :is(textarea, input:not([type], [hidden], [readonly]))");
  return [...fields].some((field) => field.value !== "");
}

/**
 * Makes `old` look like `fresh` in place, so that focus, selected text, what was
 * typed and what was unfolded all survive.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element) || old.tagName !== fresh.tagName || old.id !== fresh.id) {
    old.replaceWith(fresh);
    return;
  }
  if (old.matches("textarea, select, input:not([readonly], [type=hidden]), [data-copy]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-chart")) morphChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const byID = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const children = [...fresh.childNodes];
  children.forEach((child, i) => {
    const here = old.childNodes[i] ?? null;
    const same = idOf(child) === idOf(here) ? here : byID.get(idOf(child));
    if (!same || same !== here) old.insertBefore(same ?? child, here);
    if (same) morph(same, child);
  });
  // An incident that a newer one pushes off the page stays while it has half a note.
  for (const surplus of [...old.childNodes].slice(children.length)) {
    if (!holdsText(surplus)) surplus.remove();
  }
}

/** @param {Node | null} node */
const idOf = (node) => (node instanceof Element ? node.id : "");
