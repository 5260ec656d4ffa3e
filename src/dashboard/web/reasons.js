// How each reason is named and coloured.

import { h } from "./dom.js";
import { number, sum } from "./format.js";
import { href } from "./route.js";

/** @import { Job, PendingStatus, Route, RunningStatus } from "./types.js" */

/** From closest to starting to furthest. */
export const REASONS = new Map([
  ["PendingEvaluation", { label: "Ready to start", tone: "green" }],
  ["WaitingForAdmissionChecks", { label: "Admission checks", tone: "teal" }],
  ["WaitingForNodes", { label: "Waiting for nodes", tone: "teal" }],
  ["WaitingForPods", { label: "Pods not running", tone: "teal" }],
  ["WaitingForTopology", { label: "Waiting for topology", tone: "blue" }],
  ["WaitingForPreemptedWorkloads", { label: "Preempting", tone: "teal" }],
  ["WaitingForQuota", { label: "Waiting for quota", tone: "blue" }],
  ["BlockedByHead", { label: "Behind the first job", tone: "violet" }],
  ["WaitingForPodsReady", { label: "Others' pods not ready", tone: "amber" }],
  ["BeingEvicted", { label: "Being evicted", tone: "amber" }],
  ["BackingOff", { label: "Backing off", tone: "amber" }],
  ["TopologyPlacementFailed", { label: "No topology fit", tone: "red" }],
  ["AdmissionGated", { label: "Gated", tone: "grey" }],
  ["OnHold", { label: "On hold", tone: "grey" }],
  ["Deactivated", { label: "Deactivated", tone: "grey" }],
  ["Suspended", { label: "Queue stopped", tone: "grey" }],
  ["Misconfigured", { label: "Misconfigured", tone: "red" }],
  ["NoMatchingFlavor", { label: "No matching flavor", tone: "red" }],
  ["ExceedsMaxQuota", { label: "Exceeds max quota", tone: "red" }],
  ["Unknown", { label: "Reason unknown", tone: "grey" }],
]);

/** @param {string} reason */
export function describe(reason) {
  return REASONS.get(reason) ?? { label: reason, tone: "grey" };
}

/**
 * A waiting job's reason, which is red whenever someone has to act.
 * @param {PendingStatus} status
 */
export function cause({ reason, needsAction }) {
  return needsAction ? { ...describe(reason), tone: "red" } : describe(reason);
}

/** @param {Job} job */
export function stage({ kind, status }) {
  if (kind === "PendingWorkload") return cause(status);
  return { label: status.podsChecked ? "Running" : "Admitted", tone: "green" };
}

/** @param {RunningStatus} status */
export function risk({ preemptible }) {
  if (preemptible === undefined) return { label: "Risk unknown", tone: "grey" };
  return preemptible
    ? { label: "Preemptible", tone: "amber" }
    : { label: "Not preemptible", tone: "green" };
}

/** @param {{ label: string, tone: string }} kind */
export function pill({ label, tone }) {
  return h(`span.pill.${tone}`, {}, label);
}

/**
 * A stacked bar over its legend, in which each entry leads to the jobs that it counts.
 * @param {Record<string, number>} counts
 * @param {Route | undefined} line Absent if the user may not list them all.
 */
export function breakdown(counts, line) {
  const total = sum(Object.values(counts));
  const segments = inOrder(counts).map(({ reason, jobs, tone }) =>
    h(`i.${tone}`, { "data-key": reason, style: `flex-grow: ${(100 * jobs) / total}` }),
  );
  const keys = inOrder(counts).map(({ reason, jobs, label, tone }) =>
    h(
      `${line ? "a" : "span"}.key.${tone}`,
      { "data-key": reason, href: line && href({ ...line, reason }), title: reason },
      label,
      h("b", {}, number(jobs)),
    ),
  );
  return [h("div.stack", {}, segments), h("div.legend", {}, keys)];
}

/** @param {Record<string, number>} counts */
function inOrder(counts) {
  const order = [...REASONS.keys()];
  return Object.entries(counts)
    .filter(([, jobs]) => jobs > 0)
    .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    .map(([reason, jobs]) => ({ reason, jobs, ...describe(reason) }));
}
