// What surrounds every view: navigation, the namespace, the theme and the keyboard.

import * as api from "./api.js";
import { byId, onCommit, suggest } from "./dom.js";
import { current, href } from "./route.js";

/** @import { Route } from "./types.js" */

const namespace = /** @type {HTMLInputElement} */ (byId("namespace"));
const help = /** @type {HTMLDialogElement} */ (byId("help"));

export function start() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  byId("theme").addEventListener("click", switchTheme);
  byId("keys").addEventListener("click", () => help.showModal());
  addEventListener("keydown", press);

  onCommit(namespace, choose);
  const suggestions = suggest(namespace, async () => {
    const { items } = await api.localQueues(undefined);
    return items.map(({ metadata }) => metadata.namespace ?? "");
  });
  namespace.after(suggestions);
  // The only form in a view is the one that asks a tenant for a namespace.
  byId("view").addEventListener("submit", (event) => {
    event.preventDefault();
    const form = new FormData(/** @type {HTMLFormElement} */ (event.target));
    choose(String(form.get("namespace")));
  });
}

/** @param {Route} route */
export function show(route) {
  namespace.value = route.namespace ?? "";
  byId("home").setAttribute("href", href({ page: "overview" }));
  const isJobs = route.page === "queue" && !route.clusterQueue;
  link("to-overview", { page: "overview" }, route.page === "overview");
  link("to-jobs", { page: "queue" }, isJobs);
  const subject = route.job?.name ?? route.clusterQueue ?? (isJobs ? "Jobs" : route.namespace);
  document.title = `${subject ?? "Overview"} · queuelens`;
}

/**
 * @param {string} id
 * @param {Route} route
 * @param {boolean} isCurrent
 */
function link(id, route, isCurrent) {
  byId(id).setAttribute("href", href(route));
  byId(id).ariaCurrent = isCurrent ? "page" : null;
}

/** @param {string} name */
function choose(name) {
  const route = current();
  api.forgetRefusals();
  /** @type {Route} */
  const page = route.job ? { page: "overview" } : route;
  location.hash = href({ ...page, namespace: name.trim(), row: 0 });
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  // Back at the system's theme, the page follows the system again.
  dataset.theme = theme === system ? "" : theme;
  localStorage.setItem("theme", dataset.theme);
}

function search() {
  const box = document.getElementById("search");
  if (box) box.focus();
  else byId("to-jobs").click();
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
  const { target, key } = event;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key === "Escape") target.blur();
    return;
  }
  /** @type {Record<string, () => void>} */
  const actions = {
    "/": search,
    g: () => document.getElementById("jump")?.focus(),
    n: () => {
      namespace.focus();
      namespace.select();
    },
    o: () => byId("to-overview").click(),
    t: switchTheme,
    "?": () => help.showModal(),
  };
  if (!actions[key]) return;
  event.preventDefault();
  actions[key]();
}
