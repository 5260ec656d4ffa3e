// Shows the view that the URL names, and keeps it fresh.

import * as api from "./api.js";
import * as chrome from "./chrome.js";
import { cohorts } from "./cohorts.js";
import { byId, h, patch } from "./dom.js";
import { clock, moment, sentence } from "./format.js";
import { job } from "./job.js";
import { overview } from "./overview.js";
import { queue } from "./queue.js";
import { ApiError, latest } from "./request.js";
import { current, href } from "./route.js";
import * as session from "./session.js";
import { failure, loading } from "./states.js";
import { record } from "./trend.js";
import { tryJob } from "./try.js";

/** @import { Child, Route, View } from "./types.js" */

const REFRESH_MS = 2000;
/** A hidden tab only keeps its trends going. */
const HIDDEN_REFRESH_MS = 30_000;

const main = byId("view");
const placeholder = h("div.page");

/**
 * @typedef {object} Visit
 * @property {Route} route
 * @property {View} view
 * @property {number} [drawnAt] When the view last had an answer.
 * @property {number} [timer] Set between refreshes.
 */

/** @type {Visit} */
let visit;

function open() {
  clearTimeout(visit?.timer);
  const route = current();
  visit = { route, view: viewOf(route) };
  chrome.show(route);
  const { element, firstFocus } = visit.view;
  if (firstFocus) {
    main.replaceChildren(element);
    firstFocus.focus({ preventScroll: true });
  } else {
    patch(placeholder, loading());
    main.replaceChildren(placeholder);
  }
  scrollTo(0, 0);
  refresh(visit);
}

/** @param {Route} route */
function viewOf(route) {
  if (route.job) return job(route.job);
  if (route.page === "cohorts") return cohorts();
  if (route.page === "try") return tryJob(route);
  return route.page === "queue" ? queue(route) : overview(route);
}

/** @param {string} namespace */
function chooseNamespace(namespace) {
  /** @type {Route} */
  const route = visit.route.job ? { page: "overview" } : current();
  location.hash = href({ ...route, namespace, row: 0, at: visit.view.place?.() });
}

/** @param {Visit} own */
async function refresh(own) {
  own.timer = undefined;
  const began = performance.now();
  const queues = api.queues(own.route.namespace).then((queues) => {
    record([...(queues.cluster ?? []), ...queues.local]);
    chrome.showRights(queues);
    return queues;
  });
  const [outcome] = await Promise.allSettled([own.view.refresh(queues), queues]);
  if (own !== visit) return;

  if (outcome.status === "fulfilled") {
    own.drawnAt = Date.now();
    display(own.view.element);
    showFreshness();
  } else {
    showFailure(own, outcome.reason);
  }
  // A slow server or a large cluster is asked less often.
  const pause = Math.max(REFRESH_MS, 2 * (performance.now() - began));
  own.timer = setTimeout(() => refresh(own), document.hidden ? HIDDEN_REFRESH_MS : pause);
}

/** @param {HTMLElement} element */
function display(element) {
  if (!element.isConnected) main.replaceChildren(element);
}

function showFreshness() {
  const { warnings, savedAt } = latest;
  const notices = warnings.map((warning) => h("p.amber", {}, sentence(warning)));
  if (savedAt !== undefined) {
    const time = h("p.grey", {}, `These are saved objects, as of ${moment(savedAt)}.`);
    showStatus("Snapshot", "grey", [time, notices]);
  } else if (warnings.some((warning) => warning.includes("stale"))) {
    showStatus("Stale", "amber", notices);
  } else {
    showStatus("Live", "green", notices);
  }
}

/**
 * An outage leaves the last answer on screen. A refusal takes it away.
 * @param {Visit} own
 * @param {unknown} reason
 */
function showFailure(own, reason) {
  if (!(reason instanceof ApiError)) reportError(reason);
  const error = reason instanceof ApiError ? reason : new ApiError("Unavailable", String(reason));
  const isOutage = error.reason === "Unavailable";
  if (own.drawnAt && isOutage) {
    const since = `What you see is from ${clock(own.drawnAt, Date.now())}, and the page keeps trying.`;
    showStatus("Offline", "red", h("p.red", {}, `${sentence(error.message)} ${since}`));
    main.classList.add("outdated");
    return;
  }
  own.drawnAt = undefined;
  patch(placeholder, failure(error, own.route.job?.namespace ?? own.route.namespace));
  display(placeholder);
  if (isOutage) showStatus("Offline", "red");
  else if (error.reason === "Invalid") showFreshness();
  else showStatus("No access", "grey");
}

/**
 * @param {string} text
 * @param {string} tone
 * @param {Child} [notices]
 */
function showStatus(text, tone, notices) {
  patch(byId("status"), h(`span.pill.${tone}`, {}, text));
  patch(byId("notices"), notices);
  main.classList.remove("outdated");
}

chrome.start(chooseNamespace);
await session.start();
addEventListener("hashchange", open);
document.addEventListener("visibilitychange", () => {
  if (document.hidden || visit.timer === undefined) return;
  clearTimeout(visit.timer);
  refresh(visit);
});
open();
