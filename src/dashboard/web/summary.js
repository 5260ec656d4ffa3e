// A queue's totals and quota, as the overview and the queue's own page draw them.

import { h } from "./dom.js";
import * as format from "./format.js";
import { bar, facts, figure, tick } from "./parts.js";
import { breakdown } from "./reasons.js";
import { trend } from "./trend.js";

/** @import { FlavorQuota, Queue, Queues, ResourceQuota, Route } from "./types.js" */

/**
 * Where all the jobs that a queue counts are listed.
 * @param {Queue} queue
 * @returns {Route}
 */
export function lineOf({ metadata: { namespace, name }, status }) {
  return namespace
    ? { page: "queue", namespace, clusterQueue: status.clusterQueueName, localQueue: name }
    : { page: "queue", namespace: undefined, clusterQueue: name };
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
      "Asking for": status.demandSize ?? "–",
      "Holding quota": format.count(status.reservingWorkloads, "job"),
    }),
  ];
}

/**
 * @param {Queue} queue
 * @param {Queues} queues
 */
export function reasons(queue, { seesAll }) {
  const isListed = seesAll || queue.metadata.namespace;
  const { reasons, message } = queue.status;
  const isEmpty = Object.keys(reasons).length === 0;
  return [
    isEmpty
      ? [h("div.stack.track"), h("small", {}, "Nothing is waiting")]
      : breakdown(reasons, isListed ? lineOf(queue) : undefined),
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
 * A flavor's main resource, and any other that is borrowed or nearly gone.
 * @param {ResourceQuota} resource
 * @param {number} index
 */
export function isTelling({ reserved, borrowed, available }, index) {
  const isScarce = format.parse(available) < format.parse(reserved) / 10;
  return index === 0 || isScarce || format.parse(borrowed) > 0;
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
  const lent = format.parse(resource.lent);
  const idle = format.parse(resource.idle);
  const whole = Math.max(nominal, reserved + free + lent);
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
    lent > 0 && h("span", {}, `${amount(lent)} lent`),
    idle > 0 && h("span.idle", {}, `${amount(idle)} idle`),
    h("span", {}, `${amount(free)} free`),
  );
  const own = whole > nominal && tick(nominal, whole, "Its own quota");
  // What is idle is drawn first, over what is used and then over what is borrowed.
  const used = Math.max(0, reserved - borrowed - idle);
  const parts = { idle, used, borrowed: reserved - idle - used, lent, free };
  return h("div.meter", {}, h("div.caption", {}, title, numbers), bar(whole, parts, own));
}

/**
 * Names only the colours that these flavors show.
 * @param {FlavorQuota[]} flavors
 */
export function quotaLegend(flavors) {
  const resources = flavors.flatMap(({ resources }) => resources);
  const key = (/** @type {string} */ name, /** @type {string} */ text) =>
    h(`span.key.${name}`, {}, text);
  const isShown = (/** @type {"borrowed" | "idle" | "lent"} */ name) =>
    resources.some((resource) => format.parse(resource[name]) > 0);
  return h(
    "div.legend",
    {},
    isShown("idle") && key("idle", "Held idle"),
    key("used", "Used"),
    isShown("borrowed") && key("borrowed", "Borrowed"),
    key("free", "Free"),
    isShown("lent") && key("lent", "Lent"),
  );
}
