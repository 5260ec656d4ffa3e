// A queue's totals and quota, as the overview and the queue's own page draw them.

import { h } from "./dom.js";
import * as format from "./format.js";
import { bar, facts, figure, tick } from "./parts.js";
import { breakdown } from "./reasons.js";
import { trend } from "./trend.js";

/** @import { FlavorQuota, Queue, ResourceQuota, Route } from "./types.js" */

/**
 * Where a queue's waiting jobs are listed.
 * @param {Queue} queue
 * @returns {Route}
 */
export function lineOf({ metadata: { namespace, name }, status }) {
  return namespace
    ? { page: "queue", clusterQueue: status.clusterQueueName, localQueue: name }
    : { page: "queue", clusterQueue: name };
}

/** @param {Queue} queue */
export function tags({ status }) {
  return [
    !status.active && h("span.pill.red", {}, "Inactive"),
    status.clusterQueueName && h("span.tag", {}, `feeds ${status.clusterQueueName}`),
    status.cohortName && h("span.tag", {}, `cohort ${status.cohortName}`),
    status.queueingStrategy && h("span.tag", {}, status.queueingStrategy),
  ];
}

/**
 * @param {Queue} queue
 * @param {number} now
 */
export function backlog(queue, now) {
  const { status } = queue;
  const more = status.unqueuedWorkloads;
  const count = h(
    "div",
    {},
    figure(format.number(status.pendingWorkloads), "queued"),
    more > 0 && h("small", {}, `and ${format.number(more)} not queued`),
  );
  return [
    h("div.headline", {}, count, trend(queue)),
    facts({
      "Oldest wait": format.age(status.oldestPendingSince, now),
      "Asking for": format.size(status.demand),
      "Holding quota": format.count(status.reservingWorkloads, "job"),
    }),
  ];
}

/** @param {Queue} queue */
export function reasons(queue) {
  const { reasons, message } = queue.status;
  const isEmpty = Object.keys(reasons).length === 0;
  return [
    isEmpty
      ? [h("div.stack.track"), h("small", {}, "Nothing is waiting")]
      : breakdown(reasons, lineOf(queue)),
    message && h("p.notice.red", {}, format.sentence(message)),
  ];
}

/**
 * @param {FlavorQuota[]} flavors
 * @param {(resource: ResourceQuota, index: number) => boolean} isShown
 */
export function quota(flavors, isShown = () => true) {
  const meters = flavors.flatMap(({ name, resources }) => {
    const shown = format.byProminence(resources).filter(isShown);
    return shown.map((resource) => meter(name, resource));
  });
  return h("div.meters", {}, meters);
}

/**
 * @param {string} flavor
 * @param {ResourceQuota} resource
 */
function meter(flavor, resource) {
  const nominal = format.parse(resource.nominal);
  const reserved = format.parse(resource.reserved);
  const borrowed = format.parse(resource.borrowed);
  const free = format.parse(resource.available);
  const whole = Math.max(nominal, reserved + free);
  const lent = whole - reserved - free;
  const amount = (/** @type {number} */ value) => format.amount(resource.name, value);

  const title = h(
    "span.subject",
    { title: `${resource.name} in ${flavor}` },
    h("b", {}, flavor),
    ` ${format.label(resource.name)}`,
  );
  const numbers = h(
    "span.numbers",
    {},
    h("span", {}, h("b", {}, amount(reserved)), ` of ${amount(nominal)}`),
    borrowed > 0 && h("span.borrowed", {}, `${amount(borrowed)} borrowed`),
    h("span", {}, `${amount(free)} free`),
  );
  const own = whole > nominal && tick(nominal, whole, "Its own quota");
  const parts = { used: reserved - borrowed, borrowed, free, lent };
  return h("div.meter", {}, h("div.caption", {}, title, numbers), bar(whole, parts, own));
}

export function quotaLegend() {
  const names = { used: "Used", borrowed: "Borrowed", free: "Free", lent: "Lent" };
  const keys = Object.entries(names).map(([name, text]) => h(`span.key.${name}`, {}, text));
  return h("div.legend", {}, keys);
}
