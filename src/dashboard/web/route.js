// URLs. Everything that decides what is on screen is in the fragment, so any view can be shared.

/** @import { Route, Workload } from "./types.js" */

const FILTERS = /** @type {const} */ (["namespace", "localQueue", "reason", "search"]);

/** @returns {Route} */
export function current() {
  const [path = "", ...rest] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(rest.join("?"));
  const route = pageAt(path);
  for (const name of FILTERS) route[name] = query.get(name) || undefined;
  const row = Number(query.get("row"));
  if (Number.isSafeInteger(row) && row > 0) route.row = row;
  return route;
}

/**
 * A link that keeps the chosen namespace, unless the route has a say in it.
 * @param {Route} route
 */
export function href(route) {
  const full = { namespace: current().namespace, ...route };
  const query = new URLSearchParams();
  for (const name of [...FILTERS, /** @type {const} */ ("row")]) {
    if (full[name]) query.set(name, String(full[name]));
  }
  const path = segmentsOf(route).map(encodeURIComponent).join("/");
  return query.size > 0 ? `#/${path}?${query}` : `#/${path}`;
}

/** @param {Workload} workload */
export function jobHref({ metadata: { namespace = "", name } }) {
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
  const [, section, first, second] = path.split("/").map(decode);
  if (section === "queues" && first) return { page: "queue", clusterQueue: first };
  if (section !== "jobs") return { page: "overview" };
  if (first && second) return { page: "job", job: { namespace: first, name: second } };
  return { page: "queue" };
}

/** @param {Route} route */
function segmentsOf({ page, clusterQueue, job }) {
  if (job) return ["jobs", job.namespace, job.name];
  if (page === "overview") return [];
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
