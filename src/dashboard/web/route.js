// URLs. Everything that decides what is on screen is in the fragment, so any view can be shared.

/** @import { Route } from "./types.js" */

const FILTERS = /** @type {const} */ (["namespace", "localQueue", "reason", "search"]);
/** What describes the job that is being tried. */
export const DRAFT = /** @type {const} */ ([
  "pods",
  "gpus",
  "cpu",
  "memory",
  "priority",
  "gpuResource",
  "nodeSelector",
  "tolerations",
]);

/** @returns {Route} */
export function current() {
  const [path = "", ...rest] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(rest.join("?"));
  const route = pageAt(path);
  for (const name of [...FILTERS, ...DRAFT]) route[name] = query.get(name) || undefined;
  const show = query.get("show");
  if (show === "running" || show === "fix") route.show = show;
  const row = Number(query.get("row"));
  if (Number.isSafeInteger(row) && row > 0) route.row = row;
  const [, clusterQueue, position] = query.get("at")?.match(/^(.+):(\d+)$/) ?? [];
  if (clusterQueue) route.at = { clusterQueue, position: Number(position) };
  return route;
}

/**
 * A link that keeps the chosen namespace, unless the route has a say in it.
 * @param {Route} route
 */
export function href(route) {
  const full = { namespace: current().namespace, ...route };
  const query = new URLSearchParams();
  for (const name of [...FILTERS, ...DRAFT, .../** @type {const} */ (["show", "row"])]) {
    if (full[name]) query.set(name, String(full[name]));
  }
  if (route.at) query.set("at", `${route.at.clusterQueue}:${route.at.position}`);
  const path = segmentsOf(route).map(encodeURIComponent).join("/");
  return query.size > 0 ? `#/${path}?${query}` : `#/${path}`;
}

/** @param {{ namespace?: string, name: string }} job */
export function jobHref({ namespace = "", name }) {
  return href({ page: "job", job: { namespace, name } });
}

/**
 * Records a change that the view has already made, without a new history entry.
 * @param {Partial<Route>} change
 */
export function amend(change) {
  history.replaceState(null, "", href({ ...current(), ...change }));
}

/**
 * @param {string} path
 * @returns {Route}
 */
function pageAt(path) {
  const [, section, first, ...rest] = path.split("/").map(decode);
  const name = rest.join("/");
  if (section === "queues" && first) return { page: "queue", clusterQueue: first };
  if (section === "cohorts" || section === "try") return { page: section };
  if (section !== "jobs") return { page: "overview" };
  if (first && name) return { page: "job", job: { namespace: first, name } };
  return { page: "queue" };
}

/** @param {Route} route */
function segmentsOf({ page, clusterQueue, job }) {
  if (job) return ["jobs", job.namespace, job.name];
  if (page === "overview") return [];
  if (page !== "queue") return [page];
  return clusterQueue ? ["queues", clusterQueue] : ["jobs"];
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
