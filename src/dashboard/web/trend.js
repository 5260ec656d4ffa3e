// Each queue's backlog since the page opened.

import { h, svg } from "./dom.js";
import { number, span } from "./format.js";
import { keyOf } from "./parts.js";
import { latest } from "./request.js";

/** @import { Queue } from "./types.js" */

const MAX_POINTS = 120;
const [WIDTH, HEIGHT] = [160, 44];

/** @type {Map<string, { at: number, pending: number }[]>} */
const series = new Map();

/** @param {Queue[]} queues */
export function record(queues) {
  // Saved objects have no trend, even if one save replaces another.
  if (latest.savedAt !== undefined) return series.clear();
  const at = Date.now();
  for (const queue of queues) {
    const points = pointsOf(queue);
    // Once full, the newest point slides until it is a fair step from the one before.
    const step = (at - (points[0]?.at ?? at)) / (MAX_POINTS / 2);
    const [before, last] = points.slice(-2);
    if (before && last && last.at - before.at < step) points.pop();
    points.push({ at, pending: queue.status.pendingWorkloads });
    const isFull = points.length > MAX_POINTS;
    series.set(keyOf(queue), isFull ? points.filter((_, index) => index % 2 === 0) : points);
  }
}

/** @param {Queue} queue */
export function trend(queue) {
  const points = pointsOf(queue);
  if (points.length === 0) return undefined;
  const start = points[0]?.at ?? 0;
  const length = (points.at(-1)?.at ?? 0) - start;
  const values = points.map(({ pending }) => pending);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // A change of one or two jobs should not look like a cliff.
  const range = Math.max(high - low, high / 10, 4);
  const floor = Math.max(0, (low + high) / 2 - 0.7 * range);
  const y = (/** @type {number} */ value) =>
    (HEIGHT * (1 - (value - floor) / (1.4 * range))).toFixed(1);
  const steps = points.map(({ at, pending }) => {
    const x = ((WIDTH * (at - start)) / (length || 1)).toFixed(1);
    return `${x},${y(pending)}`;
  });
  const path = `M${steps.join("L")}H${WIDTH}`;

  const change = queue.status.pendingWorkloads - (values[0] ?? 0);
  const moved = change === 0 ? "no change" : `${change > 0 ? "+" : "−"}${number(Math.abs(change))}`;
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { class: "area", d: `${path}V${HEIGHT}H0Z` }),
    svg("path", { class: "stroke", d: path }),
  );
  const caption = length < 1000 ? "since you opened this" : `${moved} in ${span(length)}`;
  return h("figure.trend", {}, chart, h("figcaption", {}, caption));
}

/** @param {Queue} queue */
function pointsOf(queue) {
  return series.get(keyOf(queue)) ?? [];
}
