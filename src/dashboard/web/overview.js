// Every queue at a glance: the cluster's, or one namespace's.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import * as format from "./format.js";
import { card, figure, shortList } from "./parts.js";
import { legend } from "./reasons.js";
import { href } from "./route.js";
import { state } from "./states.js";
import { backlog, lineOf, quota, quotaLegend, reasons, tags } from "./summary.js";
import { firstSeen } from "./trend.js";

/** @import { Child, Queue, Queues, ResourceQuota, Route, Slice, View } from "./types.js" */

const JOBS_SHOWN = 6;

/**
 * @param {Route} route
 * @returns {View}
 */
export function overview({ namespace }) {
  const element = h("div.page");
  return {
    element,
    async refresh(queues) {
      const [answer, misconfigured, jobs] = await Promise.all([
        queues,
        // No summary counts a job whose queue does not exist.
        api.unless(403, api.workloads({ namespace, reason: "Misconfigured" }, 0, 1)),
        namespace ? api.workloads({ namespace }, 0, JOBS_SHOWN) : undefined,
      ]);
      const tiles = totals(
        namespace ? answer.local : answer.cluster,
        answer.now,
        misconfigured?.total,
      );
      patch(
        element,
        namespace && jobs ? ofNamespace(namespace, tiles, answer, jobs) : ofCluster(tiles, answer),
      );
    },
  };
}

/**
 * @param {Child} tiles
 * @param {Queues} queues
 */
function ofCluster(tiles, { cluster, now }) {
  if (cluster.length === 0) {
    const text = "Queues appear here as soon as Kueue has a ClusterQueue.";
    return state("empty", "No ClusterQueues yet", h("p", {}, text));
  }
  return [
    h("header.title", {}, h("h1", {}, "Overview")),
    tiles,
    grid("ClusterQueues", cluster, now, quotaLegend()),
  ];
}

/**
 * @param {string} namespace
 * @param {Child} tiles
 * @param {Queues} queues
 * @param {Slice} jobs
 */
function ofNamespace(namespace, tiles, { cluster, local, now }, jobs) {
  if (local.length === 0 && jobs.total === 0) {
    const text = "It has no LocalQueue and no waiting job. Is that the right name?";
    return state("empty", `Nothing in ${namespace}`, h("p", {}, text));
  }
  const fed = new Set(local.map(({ status }) => status.clusterQueueName));
  const shared = cluster.filter(({ metadata }) => fed.has(metadata.name));
  const all = h("a", { href: href({ page: "queue" }) }, `See all ${format.number(jobs.total)}`);
  return [
    h("header.title", {}, h("h1", {}, namespace), h("span.tag", {}, "namespace")),
    tiles,
    jobs.total > 0 && card("Waiting jobs", all, shortList(jobs.items, now)),
    grid("LocalQueues", local, now),
    grid("The ClusterQueues that they feed", shared, now, quotaLegend()),
  ];
}

/**
 * @param {Queue[]} queues
 * @param {number} now
 * @param {number | undefined} misconfigured
 */
function totals(queues, now, misconfigured) {
  const total = (/** @type {(status: Queue["status"]) => number} */ of) =>
    format.sum(queues.map(({ status }) => of(status)));
  const queued = total((status) => status.pendingWorkloads);
  const unqueued = total((status) => status.unqueuedWorkloads);
  const holding = total((status) => status.reservingWorkloads);
  const stuck = {
    Misconfigured: misconfigured ?? total(({ reasons }) => reasons.Misconfigured ?? 0),
    NoMatchingFlavor: total(({ reasons }) => reasons.NoMatchingFlavor ?? 0),
    ExceedsMaxQuota: total(({ reasons }) => reasons.ExceedsMaxQuota ?? 0),
  };
  const since = (/** @type {Queue} */ { status }) => Date.parse(status.oldestPendingSince ?? "");
  const [oldest] = queues.filter(since).sort((a, b) => since(a) - since(b));

  const more = unqueued > 0 ? `and ${format.number(unqueued)} not queued` : "";
  const longest = format.age(oldest?.status.oldestPendingSince, now);
  return h(
    "div.totals",
    {},
    tile("Queued", format.number(queued), more),
    tile("Holding quota", format.number(holding), gpusHeld(queues)),
    tile("Longest wait", longest, oldest ? `in ${oldest.metadata.name}` : ""),
    tile(
      "Need a fix",
      format.number(format.sum(Object.values(stuck))),
      "",
      legend(stuck, { page: "queue" }),
    ),
  );
}

/** @param {Queue[]} queues */
function gpusHeld(queues) {
  const held = queues
    .flatMap(({ status }) => status.flavors ?? [])
    .flatMap(({ resources }) => resources.filter(({ name }) => format.isGpu(name)))
    .map(({ reserved }) => format.parse(reserved));
  return held.length > 0 ? `with ${format.count(format.sum(held), "GPU")}` : "";
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string} detail
 * @param {Child} [aside]
 */
function tile(name, value, detail, aside) {
  return h("div", {}, h("div", {}, h("h2", {}, name), figure(value, detail)), aside);
}

/**
 * Busiest first, by the backlog when the page opened, so that cards stay where they are.
 * @param {string} title
 * @param {Queue[]} queues
 * @param {number} now
 * @param {Child} [legend]
 */
function grid(title, queues, now, legend) {
  if (queues.length === 0) return undefined;
  const cards = queues
    .toSorted((a, b) => firstSeen(b) - firstSeen(a))
    .map((queue) => queueCard(queue, now));
  const head = h("header.section", {}, h("h2", {}, title), legend);
  return h("section", { "data-key": title }, head, h("div.grid", {}, cards));
}

/**
 * @param {Queue} queue
 * @param {number} now
 */
function queueCard(queue, now) {
  const { metadata, status } = queue;
  const link = h("a", { href: href(lineOf(queue)) }, metadata.name);
  return h(
    "article.card.queue",
    { "data-key": metadata.name },
    h("header", {}, h("h3", {}, link), h("span.tags", {}, tags(queue))),
    h("div", {}, backlog(queue, now)),
    h("div.part", {}, h("h4", {}, "Why they wait"), reasons(queue)),
    status.flavors && h("div.part", {}, quota(status.flavors, isTelling)),
  );
}

/**
 * A flavor's main resource, and any other that is borrowed or nearly gone.
 * @param {ResourceQuota} resource
 * @param {number} index
 */
function isTelling({ reserved, borrowed, available }, index) {
  const isScarce = format.parse(available) < format.parse(reserved) / 10;
  return index === 0 || isScarce || format.parse(borrowed) > 0;
}
