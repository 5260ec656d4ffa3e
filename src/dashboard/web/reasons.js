// How each reason is named and coloured.

import { h } from "./dom.js";
import { number, sum } from "./format.js";
import { href } from "./route.js";

/** @import { Route } from "./types.js" */

/** From closest to starting to furthest. */
export const REASONS = new Map([
  ["PendingEvaluation", { label: "Ready to start", tone: "green" }],
  ["WaitingForAdmissionChecks", { label: "Admission checks", tone: "teal" }],
  ["WaitingForNodes", { label: "Waiting for nodes", tone: "teal" }],
  ["WaitingForPreemptedWorkloads", { label: "Preempting", tone: "teal" }],
  ["WaitingForQuota", { label: "Waiting for quota", tone: "blue" }],
  ["BlockedByHead", { label: "Behind the head", tone: "violet" }],
  ["WaitingForPodsReady", { label: "Others' pods not ready", tone: "amber" }],
  ["BackingOff", { label: "Backing off", tone: "amber" }],
  ["TopologyPlacementFailed", { label: "No topology fit", tone: "amber" }],
  ["AdmissionGated", { label: "Gated", tone: "grey" }],
  ["OnHold", { label: "On hold", tone: "grey" }],
  ["Deactivated", { label: "Deactivated", tone: "grey" }],
  ["Suspended", { label: "Queue stopped", tone: "grey" }],
  ["Misconfigured", { label: "Misconfigured", tone: "red" }],
  ["NoMatchingFlavor", { label: "No matching flavor", tone: "red" }],
  ["ExceedsMaxQuota", { label: "Exceeds max quota", tone: "red" }],
]);

/** @param {string} reason */
export function describe(reason) {
  return REASONS.get(reason) ?? { label: reason, tone: "grey" };
}

/** @param {string} reason */
export function reasonPill(reason) {
  const { label, tone } = describe(reason);
  return h(`span.pill.${tone}`, { title: reason }, label);
}

/**
 * A stacked bar, and a legend whose entries lead to the jobs that they count.
 * @param {Record<string, number>} counts
 * @param {Route} line
 */
export function breakdown(counts, line) {
  const order = [...REASONS.keys()];
  const parts = Object.entries(counts)
    .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    .map(([reason, jobs]) => ({ reason, jobs, ...describe(reason) }));
  const total = sum(Object.values(counts));
  const segments = parts.map(({ reason, jobs, tone }) =>
    h(`i.${tone}`, { "data-key": reason, style: `flex-grow: ${(100 * jobs) / total}` }),
  );
  const legend = parts.map(({ reason, jobs, label, tone }) =>
    h(
      `a.key.${tone}`,
      { "data-key": reason, href: href({ ...line, reason }), title: reason },
      label,
      h("b", {}, number(jobs)),
    ),
  );
  return [h("div.stack", {}, segments), h("div.legend", {}, legend)];
}
