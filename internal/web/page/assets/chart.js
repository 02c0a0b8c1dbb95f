// @ts-check
// Draws the response times that the server put in [data-chart].
import { formatTime } from "./times.js";

/** Set by uplot/uPlot.iife.min.js. @type {any} */
const uPlot = Reflect.get(window, "uPlot");

const height = 220;

/**
 * A canvas cannot read a custom property, so an element resolves it.
 * @param {string} property
 * @returns {() => string}
 */
const colour = (property) => () => {
  const sample = document.body.appendChild(document.createElement("span"));
  sample.style.color = `var(${property})`;
  const { color } = getComputedStyle(sample);
  sample.remove();
  return color;
};

/**
 * @param {number} ms
 * @returns {string}
 */
function formatMillis(ms) {
  return ms < 1000 ? `${ms} ms` : `${Number((ms / 1000).toFixed(2))} s`;
}

/**
 * Names a tick of the time axis in the reader's language: midnight by its date.
 * @param {number} seconds
 * @returns {string}
 */
function formatTick(seconds) {
  const time = new Date(seconds * 1000);
  return formatTime(time, time.getHours() + time.getMinutes() === 0 ? "day" : "clock");
}

/**
 * A line leaves a gap where nothing was checked, so a point between two gaps needs a dot.
 * @param {{data: (number | null)[][]}} plot
 * @param {number} series
 * @returns {number[]}
 */
function lonePoints({ data }, series) {
  const values = data[series];
  return [...values.keys()].filter((i) => values[i] !== null && (values[i - 1] ?? values[i + 1] ?? null) === null);
}

/**
 * @param {string} label
 * @param {string} property
 * @param {number} width
 * @param {number[]} dash
 */
const line = (label, property, width, dash) => ({
  label,
  width,
  dash,
  stroke: colour(property),
  points: { show: false, filter: lonePoints, size: 5, fill: colour(property) },
  value: (/** @type {unknown} */ _, /** @type {number | null} */ ms) => (ms === null ? "" : formatMillis(ms)),
});

/**
 * @param {{data: number[][], scales: {x: {min: number, max: number}}}} plot
 * @returns {boolean}
 */
function isZoomed({ data: [times], scales: { x } }) {
  return x.min > times[0] || x.max < times[times.length - 1];
}

/**
 * Draws a dashed line at each deploy. One in the last step, which has no width yet, stands at the edge.
 * @param {HTMLElement} element
 * @param {any} plot
 */
function markDeploys(element, plot) {
  const { ctx, bbox, data: [times], scales: { x } } = plot;
  const ratio = window.devicePixelRatio;
  ctx.save();
  ctx.strokeStyle = ctx.fillStyle = colour("--text")();
  ctx.lineWidth = ratio;
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  ctx.setLineDash([4 * ratio, 3 * ratio]);
  let labelled = 0;
  for (const text of String(element.dataset.deploys).split(" ").filter(Boolean)) {
    const time = Math.min(Number(text), times[times.length - 1]);
    if (time < x.min || time > x.max) continue;
    const left = plot.valToPos(time, "x", true);
    ctx.beginPath();
    ctx.moveTo(left, bbox.top);
    ctx.lineTo(left, bbox.top + bbox.height);
    ctx.stroke();
    if (left - labelled > 60 * ratio) ctx.fillText("deploy ", left, bbox.top);
    labelled = left;
  }
  ctx.restore();
}

/** @param {HTMLElement} element */
function draw(element) {
  const axis = {
    stroke: colour("--soft"),
    font: `12px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: colour("--line"), width: 1 },
    ticks: { show: false },
  };
  const options = {
    padding: [12, 25, 0, 0],
    width: element.clientWidth,
    height,
    cursor: { y: false },
    hooks: { draw: [(/** @type {unknown} */ plot) => markDeploys(element, plot)] },
    legend: { markers: { dash: (/** @type {unknown} */ _, /** @type {number} */ series) => (series === 3 ? "dotted" : "solid") } },
    scales: { y: { range: (/** @type {unknown} */ _, /** @type {number} */ __, /** @type {number} */ max) => [0, Math.max(max * 1.15, 5)] } },
    axes: [
      { ...axis, grid: { show: false }, space: 90, size: 30, values: (/** @type {unknown} */ _, /** @type {number[]} */ ticks) => ticks.map(formatTick) },
      { ...axis, size: 62, values: (/** @type {unknown} */ _, /** @type {number[]} */ ticks) => ticks.map(formatMillis) },
    ],
    series: [
      { label: " ", value: (/** @type {unknown} */ _, /** @type {number | null} */ s) => (s === null ? "" : formatTime(new Date(s * 1000))) },
      { ...line("Median", "--accent", 2, []), fill: colour("--wash") },
      line("95th", "--soft", 1, []),
      line("99th", "--soft", 1, [2, 3]),
    ],
  };
  let shown = String(element.dataset.chart);
  const plot = new uPlot(options, JSON.parse(shown), element);

  const whole = element.appendChild(Object.assign(document.createElement("button"), { type: "button", className: "small unzoom", textContent: "Reset zoom", hidden: true }));
  whole.addEventListener("click", () => plot.setData(plot.data));
  (plot.hooks.setScale ??= []).push(() => (whole.hidden = !isZoomed(plot)));

  new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height })).observe(element);
  document.addEventListener("tocsin:theme", () => plot.redraw(false));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw(false));
  document.addEventListener("tocsin:refreshed", () => {
    if (element.dataset.chart === shown) return;
    shown = String(element.dataset.chart);
    const { min, max } = plot.scales.x;
    plot.setData(JSON.parse(shown), whole.hidden);
    if (!whole.hidden) plot.setScale("x", { min, max });
  });
}

for (const element of document.querySelectorAll("[data-chart]")) {
  if (element instanceof HTMLElement) draw(element);
}
