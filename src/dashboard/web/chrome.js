// What surrounds every view: navigation, the namespace, the theme and the keyboard.

import * as api from "./api.js";
import { byId, onCommit, suggest } from "./dom.js";
import { href } from "./route.js";

/** @import { Queues, Route } from "./types.js" */

const namespace = /** @type {HTMLInputElement} */ (byId("namespace"));
const help = /** @type {HTMLDialogElement} */ (byId("help"));

/** @param {(namespace: string) => void} choose */
export function start(choose) {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  byId("theme").addEventListener("click", switchTheme);
  byId("keys").addEventListener("click", () => help.showModal());
  addEventListener("keydown", press);

  onCommit(namespace, choose);
  namespace.after(suggest(namespace, api.namespaces));
  // These elements are redrawn, so they cannot keep listeners of their own.
  byId("view").addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (form.id !== "choose") return;
    event.preventDefault();
    choose(String(new FormData(form).get("namespace")).trim());
  });
  byId("view").addEventListener("click", async ({ target }) => {
    if (!(target instanceof HTMLElement && target.matches(".copy"))) return;
    await navigator.clipboard.writeText(target.previousSibling?.textContent ?? "");
    target.textContent = "Copied";
  });
}

/** @param {Route} route */
export function show(route) {
  namespace.value = route.namespace ?? "";
  byId("home").setAttribute("href", href({ page: "overview" }));
  const isJobs = route.page === "queue" && !route.clusterQueue;
  link("to-jobs", { page: "queue" }, isJobs);
  for (const page of /** @type {const} */ (["overview", "cohorts", "try"])) {
    link(`to-${page}`, { page }, route.page === page);
  }
  const subject = {
    overview: route.namespace ?? "Overview",
    queue: route.clusterQueue ?? "Jobs",
    job: route.job?.name,
    cohorts: "Cohorts",
    try: "Try a job",
  }[route.page];
  document.title = `${subject} · queuelens`;
}

/**
 * Cohorts are for those who may read ClusterQueues.
 * @param {Queues} queues
 */
export function showRights({ cluster }) {
  byId("to-cohorts").hidden = !cluster;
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
    if (key !== "Escape") return;
    // Or the browser would empty a search box without telling anyone.
    event.preventDefault();
    target.blur();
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
