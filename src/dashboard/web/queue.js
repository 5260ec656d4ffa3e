// The jobs of one ClusterQueue beside its totals, or the jobs of all queues.

import * as api from "./api.js";
import { h, input, onCommit, patch, suggest } from "./dom.js";
import { queueFaults } from "./fixes.js";
import * as format from "./format.js";
import { Line } from "./line.js";
import { bullets, card, crumbs } from "./parts.js";
import { REASONS } from "./reasons.js";
import { latest, unless } from "./request.js";
import { amend, current, href } from "./route.js";
import { largestHolders, shortList } from "./rows.js";
import { state, unknownNamespace } from "./states.js";
import { backlog, quota, reasons, tags } from "./summary.js";

/** @import { Child, Filter, Queue, Queues, Route, Slice, View } from "./types.js" */

/** How long the line must rest before its place goes into the URL. */
const SETTLE_MS = 300;
const MATCHES_SHOWN = 5;
const TABS = /** @type {const} */ ([
  { show: undefined, name: "Waiting", title: "Waiting jobs" },
  { show: "running", name: "Running", title: "Running jobs" },
  { show: "fix", name: "Need a fix", title: "What needs a fix" },
]);

/**
 * @param {Route} route
 * @returns {View}
 */
export function queue(route) {
  const { clusterQueue, show } = route;
  const name = clusterQueue ?? TABS.find((tab) => tab.show === show)?.title;
  const title = h("header.title", {}, h("h1", {}, name));
  const tabs = h("nav.tabs", { "aria-label": "Which jobs" }, tabLinks(route));
  const side = h("aside.side", { tabindex: 0, "aria-label": "Totals" });
  const empty = h("div.empty");
  const missing = h("div.missing");
  const matches = h("span.matches", { role: "status" });
  const label = "Go to position";
  const jump = input({
    id: "jump",
    type: "number",
    min: 0,
    placeholder: label,
    "aria-label": label,
  });
  jump.hidden = !clusterQueue || show === "running";

  /** @type {Slice | undefined} */
  let slice;
  /** @type {Queues | undefined} */
  let queues;
  let settling = 0;
  const line = new Line(route, route.at ?? route.row ?? 0, {
    loaded(loaded) {
      slice = loaded;
      patch(matches, slice && format.count(slice.total, "job"));
      drawEmpty().catch(() => patch(empty));
    },
    // A browser ignores a page that changes its URL too often, and the filters live there.
    scrolled() {
      clearTimeout(settling);
      settling = setTimeout(remember, SETTLE_MS);
    },
  });
  function remember() {
    if (element.isConnected && slice) amend({ row: line.firstRow(), at: undefined });
  }
  jump.addEventListener("change", () => {
    const position = Math.max(0, Math.floor(jump.valueAsNumber));
    // In a whole line a row's number is its position, so there is nothing to look for.
    const isWhole = !route.namespace && !show && !isNarrowed(current());
    if (jump.value && clusterQueue) line.jumpTo(isWhole ? position : { clusterQueue, position });
    jump.value = "";
  });

  /** @param {Filter} change */
  function apply(change) {
    amend({ ...change, row: 0, at: undefined });
    patch(tabs, tabLinks(current()));
    line.setFilter(current());
  }
  const { search, boxes } = filters(route, apply, line);
  const toolbar = h("div.toolbar", {}, boxes, matches, jump);
  const list = h("section.card.list", {}, tabs, toolbar, line.element, line.selection, empty);
  const split = h("div.split", {}, list, side);
  const element = h("div.page.fill", {}, crumbs(), title, split, missing);
  // Back must lead to this place, even from a click that comes before the line has rested.
  element.addEventListener("click", remember);

  /** Until the queues are known, an empty list may be that of a queue that does not exist. */
  async function drawEmpty() {
    const drawn = slice;
    const isEmpty = drawn?.total === 0 && queues;
    const absent = isEmpty && (await absence(route, isEmpty));
    const contents = isEmpty && !absent && (await nothing(current()));
    if (drawn !== slice) return;
    patch(missing, absent);
    patch(empty, contents);
  }

  return {
    element,
    firstFocus: clusterQueue || show ? line.element : search,
    place: () => line.place(),
    async refresh(answer) {
      const [read] = await Promise.all([unless("Forbidden", answer), line.load()]);
      const isFirst = !queues;
      queues = read ?? { local: [], seesAll: true, now: 0 };
      const whole = queues.cluster?.find(({ metadata }) => metadata.name === clusterQueue);
      const isMissing = clusterQueue && queues.cluster && !whole;
      const tag = isMissing && h("span.pill.red", {}, "No such ClusterQueue");
      patch(title, h("h1", {}, name), whole ? tags(whole) : tag);
      patch(side, sideCards(route, queues, whole));
      if (isFirst) await drawEmpty();
    },
  };
}

/** @param {Route} route */
function tabLinks({ clusterQueue, localQueue, search, show }) {
  return TABS.map((tab) => {
    const link = href({ page: "queue", clusterQueue, localQueue, search, show: tab.show });
    return h("a", { href: link, "aria-current": tab.show === show && "page" }, tab.name);
  });
}

/**
 * @param {Route} route
 * @param {(change: Filter) => void} apply
 * @param {Line} line
 */
function filters({ namespace, clusterQueue, ...initial }, apply, line) {
  const box = (/** @type {string} */ id, /** @type {string} */ placeholder, value = "") =>
    input({ id, type: "search", placeholder, "aria-label": placeholder, value });

  const search = box("search", "Search by job or Workload", initial.search);
  search.addEventListener("input", () => apply({ search: search.value.trim() }));
  search.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && search.value) {
      search.value = "";
      apply({ search: undefined });
    } else if (event.key === "ArrowDown" || event.key === "Enter") {
      event.preventDefault();
      line.jumpTo(0);
    }
  });

  const localQueue = box("local-queue", "Any LocalQueue", initial.localQueue);
  onCommit(localQueue, (value) => apply({ localQueue: value }));
  const suggestions = suggest(localQueue, async () => {
    const { items } = await api.localQueues(namespace, clusterQueue);
    return items.map(({ metadata }) => metadata.name);
  });

  const options = [...REASONS].map(([value, { label }]) => h("option", { value }, label));
  const any = h("option", { value: "" }, "Any reason");
  const reason = /** @type {HTMLSelectElement} */ (
    h("select", { id: "reason", "aria-label": "Reason" }, any, options)
  );
  reason.value = initial.reason ?? "";
  reason.addEventListener("change", () => apply({ reason: reason.value }));

  return { search, boxes: [search, localQueue, suggestions, initial.show !== "running" && reason] };
}

/** @param {Filter} filter */
function isNarrowed({ localQueue, reason, search }) {
  return Boolean(localQueue || reason || search);
}

/**
 * What to show in place of an empty list, if its queue or namespace does not exist.
 * @param {Route} route
 * @param {Queues} queues
 */
async function absence({ clusterQueue, namespace }, { cluster, local }) {
  const isKnown = cluster
    ? cluster.some(({ metadata }) => metadata.name === clusterQueue)
    : !namespace || local.some(({ status }) => status.clusterQueueName === clusterQueue);
  const hasJobs = async (/** @type {Filter} */ filter) => (await api.jobs(filter, 0, 1)).total > 0;
  if (namespace && local.length === 0 && !(await hasJobs({ namespace }))) {
    return unknownNamespace(namespace);
  }
  if (!clusterQueue || isKnown || (await hasJobs({ namespace, clusterQueue }))) return undefined;
  if (!cluster) return state("empty", `No LocalQueue of ${namespace} feeds ${clusterQueue}`);
  const text =
    latest.savedAt === undefined
      ? `The cluster has none named ${clusterQueue}.`
      : `The saved objects have none named ${clusterQueue}.`;
  return state("empty", "No such ClusterQueue", h("p", {}, text));
}

/**
 * What to show over an empty list. A job that is searched for may be on the other tab.
 * @param {Route} route
 */
async function nothing(route) {
  const { clusterQueue, namespace, search, show } = route;
  const where = namespace ? ` in ${namespace}` : "";
  if (!isNarrowed(route)) {
    const [title, text] = {
      waiting: ["Nothing is waiting", `New jobs${where} appear here as they arrive.`],
      running: ["Nothing is running", `Jobs${where} appear here as they start.`],
      fix: ["No job needs a fix", `Every job that waits${where} can start without help.`],
    }[show ?? "waiting"];
    return state("done", title ?? "", h("p", {}, text));
  }
  const other = show === "running" ? undefined : "running";
  const others =
    search && (await unless("Forbidden", api.jobs({ ...route, show: other }, 0, MATCHES_SHOWN)));
  if (others && others.total > 0) {
    const all = h("a", { href: href({ ...route, show: other }) }, "Show in the list");
    const title = other ? "Running, not waiting" : "Waiting, not running";
    return card(title, all, shortList(others.items, others.now));
  }
  const clear = h(
    "a.button",
    { href: href({ page: "queue", clusterQueue, show }) },
    "Clear filters",
  );
  const title = show === "fix" ? "No job that needs a fix" : `No ${show ?? "waiting"} job`;
  const text = "Jobs that have ended are not listed.";
  return state("search", `${title} matches`, h("p", {}, text), clear);
}

/**
 * @param {Route} route
 * @param {Queues} queues
 * @param {Queue | undefined} whole The route's ClusterQueue.
 * @returns {Child}
 */
function sideCards(route, queues, whole) {
  if (route.show === "fix") return queueFaults(route, queues);
  const totals = (/** @type {Queue} */ queue) => [
    backlog(queue, queues.now),
    h("div.part", {}, reasons(queue, queues)),
  ];
  if (!whole) {
    const own = queues.local.filter(({ status }) => status.clusterQueueName === route.clusterQueue);
    return own.map((queue) => card(`LocalQueue ${queue.metadata.name}`, undefined, totals(queue)));
  }
  const { flavors = [], holders = [], notes = [], reservingWorkloads } = whole.status;
  const [main] = format.byProminence(flavors.flatMap(({ resources }) => resources));
  return [
    card("Backlog", route.namespace && "of all namespaces", totals(whole)),
    main && card("Quota", undefined, quota(flavors)),
    main &&
      holders.length > 0 &&
      card(
        "Largest holders",
        undefined,
        largestHolders(holders, reservingWorkloads, main.name, queues.now),
      ),
    notes.length > 0 && card("Notes", undefined, bullets(notes)),
  ];
}
