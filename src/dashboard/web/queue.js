// One ClusterQueue's line beside its totals, or the lines of all queues.

import * as api from "./api.js";
import { h, onCommit, patch, suggest } from "./dom.js";
import * as format from "./format.js";
import { Line } from "./line.js";
import { bullets, card, crumbs, largestHolders } from "./parts.js";
import { REASONS } from "./reasons.js";
import { amend, current, href } from "./route.js";
import { state } from "./states.js";
import { backlog, quota, reasons, tags } from "./summary.js";

/** @import { Attributes, Filter, Queue, Queues, Route, View } from "./types.js" */

/** How long the line must rest before its place goes into the URL. */
const SETTLE_MILLIS = 300;

/**
 * @param {Route} route
 * @returns {View}
 */
export function queue(route) {
  const { clusterQueue } = route;
  const title = h("header.title");
  const side = h("aside.side");
  const empty = h("div.empty");
  const matches = h("span.matches", { role: "status" });
  const jump = input({ id: "jump", type: "number", min: 0, placeholder: "Go to position" });

  let settling = 0;
  const line = new Line(route, route.row ?? 0, {
    loaded(total) {
      const filter = current();
      patch(matches, format.count(total, "job"));
      patch(empty, total === 0 && nothing(filter));
      // Only in a whole line is a row's number its position.
      jump.hidden = !clusterQueue || Boolean(filter.namespace) || isNarrowed(filter);
    },
    // A browser ignores a page that changes its URL too often, and the filters live there.
    scrolled(row) {
      clearTimeout(settling);
      settling = setTimeout(() => element.isConnected && amend({ row }), SETTLE_MILLIS);
    },
  });
  jump.addEventListener("change", () => {
    if (jump.value) line.jumpTo(Math.floor(jump.valueAsNumber));
    jump.value = "";
  });

  const toolbar = h("div.toolbar", {}, filters(route, line), matches, jump);
  const list = h("section.card.list", {}, toolbar, line.element, empty);
  const element = h("div.page.fill", {}, crumbs(), title, h("div.split", {}, list, side));
  patch(title, h("h1", {}, clusterQueue ?? "All waiting jobs"));

  /** @param {Queues | undefined} queues */
  function drawTotals(queues) {
    if (!clusterQueue || !queues) return;
    const whole = queues.cluster.find(({ metadata }) => metadata.name === clusterQueue);
    const own = queues.local.filter(({ status }) => status.clusterQueueName === clusterQueue);
    const cards = (whole ? [whole] : own).map((queue) => sideCards(queue, queues.now));
    const missing = queues.cluster.length > 0 && h("span.pill.red", {}, "No such ClusterQueue");
    patch(title, h("h1", {}, clusterQueue), whole ? tags(whole) : missing);
    patch(side, cards);
  }

  return {
    element,
    async refresh(queues) {
      await Promise.all([line.load(), api.unless(403, queues).then(drawTotals)]);
    },
  };
}

/**
 * @param {Route} route
 * @param {Line} line
 */
function filters({ namespace, clusterQueue, ...initial }, line) {
  /** @param {Filter} change */
  const apply = (change) => {
    amend({ ...change, row: 0 });
    line.setFilter(current());
  };

  const search = input({ id: "search", type: "search", placeholder: "Search by name" });
  search.value = initial.search ?? "";
  search.addEventListener("input", () => apply({ search: search.value.trim() }));
  search.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    line.jumpTo(0);
  });

  const localQueue = input({ id: "local-queue", type: "search", placeholder: "Any LocalQueue" });
  localQueue.value = initial.localQueue ?? "";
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

  return [search, localQueue, suggestions, reason];
}

/** @param {Attributes} attributes */
function input(attributes) {
  const common = { "aria-label": attributes.placeholder, autocomplete: "off", spellcheck: "false" };
  return /** @type {HTMLInputElement} */ (h("input", { ...common, ...attributes }));
}

/** @param {Filter} filter */
function isNarrowed({ localQueue, reason, search }) {
  return Boolean(localQueue || reason || search);
}

/** @param {Filter} filter */
function nothing(filter) {
  const { clusterQueue, namespace } = filter;
  if (isNarrowed(filter)) {
    const clear = h("a.button", { href: href({ page: "queue", clusterQueue }) }, "Clear filters");
    const text = "Jobs that have started or finished are not listed.";
    return state("search", "No waiting job matches", h("p", {}, text), clear);
  }
  const text = `New jobs${namespace ? ` in ${namespace}` : ""} appear here as they arrive.`;
  return state("done", "Nothing is waiting", h("p", {}, text));
}

/**
 * @param {Queue} queue
 * @param {number} now
 */
function sideCards(queue, now) {
  const { namespace, name } = queue.metadata;
  const { flavors = [], holders = [], notes = [] } = queue.status;
  const totals = [backlog(queue, now), h("div.part", {}, reasons(queue))];
  if (namespace) return card(`LocalQueue ${name}`, undefined, totals);

  const [main] = format.byProminence(flavors.flatMap(({ resources }) => resources));
  return [
    card("Backlog", undefined, totals),
    main && card("Quota", undefined, quota(flavors)),
    main &&
      holders.length > 0 &&
      card("Largest holders", "", largestHolders(holders, main.name, now)),
    notes.length > 0 && card("Notes", undefined, bullets(notes)),
  ];
}
