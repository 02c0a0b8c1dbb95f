// @ts-check
// The server writes times in UTC, and this puts them in the reader's zone.

/**
 * @param {Intl.DateTimeFormatOptions} options
 * @returns {(time: Date) => string} a format that names the year unless it is this one
 */
function dated(options) {
  const near = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...options });
  const far = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", ...options });
  return (time) => (time.getFullYear() === new Date().getFullYear() ? near : far).format(time);
}

/** @type {Record<string, (time: Date) => string>} */
const formats = {
  clock: new Intl.DateTimeFormat(undefined, { timeStyle: "short" }).format,
  day: dated({}),
  minute: dated({ hour: "2-digit", minute: "2-digit" }),
  second: dated({ hour: "2-digit", minute: "2-digit", second: "2-digit" }),
  full: new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" }).format,
};

const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * @param {Date} time
 * @param {string} [precision] a key of formats
 * @returns {string}
 */
export function formatTime(time, precision = "minute") {
  return formats[precision](time);
}

/** @param {ParentNode} root */
export function localise(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    element.textContent = formatTime(time, element.dataset.precision);
    element.title = formatTime(time, "full");
  }
  for (const element of root.querySelectorAll("[data-zone]")) {
    if (element instanceof HTMLInputElement) element.defaultValue ||= zone;
    else element.textContent = zone;
  }
  for (const field of root.querySelectorAll("input[data-own-zone]")) {
    if (field instanceof HTMLInputElement && field.value !== zone) moveToOwnZone(field);
  }
}

/**
 * A link may carry a time in someone else's zone. Its form then shows the same moment in the reader's.
 * @param {HTMLInputElement} field
 */
function moveToOwnZone(field) {
  field.value = zone;
  if (!field.dataset.ownZone) return;
  const moment = new Date(Number(field.dataset.ownZone));
  const wall = new Date(moment.getTime() - moment.getTimezoneOffset() * 60_000).toISOString();
  field.form?.querySelector("[type=date]")?.setAttribute("value", wall.slice(0, 10));
  field.form?.querySelector("[type=time]")?.setAttribute("value", wall.slice(11, 16));
}
