// The story of a job that has started: what it holds, and who may take that from it.

import { h } from "./dom.js";
import * as format from "./format.js";
import { answer, card } from "./parts.js";
import { risk, stage } from "./reasons.js";

/** @import { Child, Running, RunningStatus } from "./types.js" */

/** Kueue's reasons for a preemption. @type {Record<string, string>} */
export const GROUNDS = {
  InClusterQueue: "by priority within the queue",
  InCohortReclamation: "to take back lent quota",
  InCohortReclaimWhileBorrowing: "to borrow at a higher priority",
  InCohortFairSharing: "for fair sharing",
};

/**
 * @param {Running} job
 * @param {number} now
 * @param {Child} facts
 * @param {Child} side
 */
export function runningStory(job, now, facts, side) {
  const { status } = job;
  const { label, tone } = stage(job);
  const message = h("p", { id: "message" }, format.sentence(status.message));
  const requests = format.asked(status.requests).slice(1).map(format.phrase);
  const since = status.since && `Admitted at ${format.clock(Date.parse(status.since), now)}. `;
  const pods = !status.podsChecked && "Its pods were not checked, so they may not run yet.";
  return [
    h(`section.verdict.${tone}`, {}, h("div", {}, h("h2", {}, label), message), facts),
    h(
      "div.answers",
      {},
      answer(
        "Holds",
        status.size ?? "Nothing",
        `in ${status.flavors.join(" and ")}`,
        requests.length > 0 && `Also ${requests.join(", ")}.`,
      ),
      answer("Held for", format.age(status.since, now), "", [since, pods]),
      answer("Preemption", risk(status).label, "", borrowing(status)),
    ),
    h("div.columns", {}, h("div", {}, preemptors(status)), h("div", {}, side)),
  ];
}

/** @param {RunningStatus} status */
function borrowing({ borrowing, clusterQueueName }) {
  if (borrowing === undefined) return `ClusterQueue ${clusterQueueName} was not read.`;
  const does = borrowing ? "borrows some" : "borrows none";
  return `As things are. ClusterQueue ${clusterQueueName} ${does} of what this job holds.`;
}

/** @param {RunningStatus} status */
function preemptors({ preemptibleBy = [] }) {
  if (preemptibleBy.length === 0) return undefined;
  const entries = preemptibleBy.map(({ clusterQueueName, reason, minPriority }) => {
    const name = h("b", {}, `Jobs of ${clusterQueueName ?? "another queue of the cohort"}`);
    const priority =
      minPriority === undefined ? "any priority" : `priority ${format.number(minPriority)} or more`;
    const ground = h("small", { title: reason }, GROUNDS[reason] ?? reason);
    return h("div.entry", {}, h("span.named", {}, name, ground), h("span.size", {}, priority));
  });
  return card("Who may preempt it", undefined, h("div.items", {}, entries));
}
