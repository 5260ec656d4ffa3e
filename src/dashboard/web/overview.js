// Every queue at a glance: the cluster's, or one namespace's.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { faults } from "./fixes.js";
import * as format from "./format.js";
import { card, figure } from "./parts.js";
import { unless } from "./request.js";
import { href } from "./route.js";
import { shortList } from "./rows.js";
import { state, unknownNamespace } from "./states.js";
import { backlog, isTelling, lineOf, quota, quotaLegend, reasons, tags } from "./summary.js";

/** @import { Child, Filter, Queue, Queues, Route, Slice, View } from "./types.js" */

/**
 * The start of each list. One that the user may not read is absent.
 * @typedef {{ waiting?: Slice, running?: Slice, stuck?: Slice }} Lists
 */

const JOBS_SHOWN = 6;

/**
 * @param {Route} route
 * @returns {View}
 */
export function overview({ namespace }) {
  const element = h("div.page");
  const list = (/** @type {Filter["show"]} */ show) =>
    api.jobs({ namespace, show }, 0, namespace ? JOBS_SHOWN : 1);
  return {
    element,
    async refresh(answer) {
      // Jobs are counted by their lists, since no summary has those whose queue does not exist.
      const [queues, waiting, running, stuck] = await Promise.all([
        answer,
        namespace ? list(undefined) : unless("Forbidden", list(undefined)),
        unless("Forbidden", list("running")),
        unless("Forbidden", list("fix")),
      ]);
      const lists = { waiting, running, stuck };
      patch(element, namespace ? ofNamespace(namespace, queues, lists) : ofCluster(queues, lists));
    },
  };
}

/**
 * @param {Queues} queues
 * @param {Lists} lists
 */
function ofCluster(queues, lists) {
  const { cluster = [] } = queues;
  if (cluster.length === 0 && !lists.waiting?.total) {
    const text = "Queues appear here as soon as Kueue has a ClusterQueue.";
    return state("empty", "No ClusterQueues yet", h("p", {}, text));
  }
  return [
    h("header.title", {}, h("h1", {}, "Overview")),
    totals(undefined, queues, lists),
    grid("ClusterQueues", cluster, queues),
  ];
}

/**
 * @param {string} namespace
 * @param {Queues} queues
 * @param {Lists} lists
 */
function ofNamespace(namespace, queues, lists) {
  const { cluster = [], local, now } = queues;
  const { waiting, running } = lists;
  if (local.length === 0 && !waiting?.total && !running?.total) return unknownNamespace(namespace);

  const fed = new Set(local.map(({ status }) => status.clusterQueueName));
  const shared = cluster.filter(({ metadata }) => fed.has(metadata.name));
  /** @type {(title: string, show: Filter["show"], jobs?: Slice) => Child} */
  const first = (title, show, jobs) => {
    if (!jobs?.total) return undefined;
    const all = { href: href({ page: "queue", show }) };
    return card(
      title,
      h("a", all, `See all ${format.number(jobs.total)}`),
      shortList(jobs.items, now),
    );
  };
  return [
    h("header.title", {}, h("h1", {}, namespace), h("span.tag", {}, "namespace")),
    totals(namespace, queues, lists),
    first("Waiting jobs", undefined, waiting),
    first("Running jobs", "running", running),
    grid("LocalQueues", local, queues),
    grid("The ClusterQueues that they feed", shared, queues),
  ];
}

/**
 * @param {string | undefined} namespace
 * @param {Queues} queues
 * @param {Lists} lists
 */
function totals(namespace, queues, { waiting, running, stuck }) {
  const counted = namespace ? queues.local : (queues.cluster ?? []);
  const total = (/** @type {(status: Queue["status"]) => number} */ of) =>
    format.number(format.sum(counted.map(({ status }) => of(status))));
  const queued = total((status) => status.pendingWorkloads);
  const holding = total((status) => status.reservingWorkloads);
  const since = (/** @type {Queue} */ { status }) => Date.parse(status.oldestPendingSince ?? "");
  const [oldest] = counted.filter(since).sort((a, b) => since(a) - since(b));
  const longest = format.age(oldest?.status.oldestPendingSince, queues.now);

  const { inactive } = faults({ namespace }, queues);
  const broken = inactive.length > 0 && `and ${format.count(inactive.length, "queue")}`;
  const gpus = gpusHeld(counted);
  return h(
    "div.totals",
    {},
    waiting
      ? listTile("Waiting", undefined, waiting, `${queued} in line`)
      : tile("In line", queued, ""),
    running ? listTile("Running", "running", running, gpus) : tile("Holding quota", holding, gpus),
    tile("Longest wait", longest, oldest ? `in ${oldest.metadata.name}` : ""),
    stuck ? listTile("Need a fix", "fix", stuck, broken) : tile("Need a fix", "–", "not known"),
  );
}

/** @param {Queue[]} queues */
function gpusHeld(queues) {
  const gpus = queues
    .flatMap(({ status }) => status.flavors ?? [])
    .flatMap(({ resources }) => resources.filter(({ name }) => format.isGpu(name)));
  if (gpus.length === 0) return "";
  const held = format.sum(gpus.map(({ reserved }) => format.parse(reserved)));
  const idle = format.sum(gpus.map(({ idle }) => format.parse(idle)));
  return `${format.count(held, "GPU")} held${idle > 0 ? `, ${format.number(idle)} idle` : ""}`;
}

/**
 * @param {string} name
 * @param {string} value
 * @param {string} detail
 * @param {string} [link]
 */
function tile(name, value, detail, link) {
  const attributes = { "data-key": name, href: link };
  return h(link ? "a" : "div", attributes, h("h2", {}, name), figure(value, detail));
}

/**
 * Leads to the list that it counts.
 * @param {string} name
 * @param {Filter["show"]} show
 * @param {Slice} jobs
 * @param {string | false} more
 */
function listTile(name, show, { total }, more) {
  const detail = `${total === 1 ? "job" : "jobs"}${more ? `, ${more}` : ""}`;
  return tile(name, format.number(total), detail, href({ page: "queue", show }));
}

/**
 * Busiest first.
 * @param {string} title
 * @param {Queue[]} shown
 * @param {Queues} queues
 */
function grid(title, shown, queues) {
  if (shown.length === 0) return undefined;
  const cards = shown
    .toSorted((a, b) => b.status.pendingWorkloads - a.status.pendingWorkloads)
    .map((queue) => queueCard(queue, queues));
  const flavors = shown.flatMap(({ status }) => status.flavors ?? []);
  const head = h(
    "header.section",
    {},
    h("h2", {}, title),
    flavors.length > 0 && quotaLegend(flavors),
  );
  return h("section", { "data-key": title }, head, h("div.grid", { "data-steady": true }, cards));
}

/**
 * @param {Queue} queue
 * @param {Queues} queues
 */
function queueCard(queue, queues) {
  const { metadata, status } = queue;
  // A tenant may list only their own part of a ClusterQueue.
  const { namespace, ...ownPart } = lineOf(queue);
  const line = queues.seesAll ? { ...ownPart, namespace } : ownPart;
  const link = h("a", { href: href(line) }, metadata.name);
  return h(
    "article.card.queue",
    { "data-key": metadata.name },
    h("header", {}, h("h3", {}, link), h("span.tags", {}, tags(queue))),
    h("div", {}, backlog(queue, queues.now)),
    h("div.part", {}, h("h4", {}, "Why they wait"), reasons(queue, queues)),
    status.flavors && h("div.part", {}, quota(status.flavors, isTelling)),
  );
}
