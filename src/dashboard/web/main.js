// Shows the view that the URL names, and keeps it fresh.

import * as api from "./api.js";
import * as chrome from "./chrome.js";
import { byId, h, patch } from "./dom.js";
import { clock, sentence } from "./format.js";
import { job } from "./job.js";
import { overview } from "./overview.js";
import { queue } from "./queue.js";
import { current } from "./route.js";
import * as session from "./session.js";
import { failure, loading } from "./states.js";
import { record } from "./trend.js";

/** @import { Route, View } from "./types.js" */

const REFRESH_MS = 2000;
/** A hidden tab only keeps its trends going. */
const HIDDEN_REFRESH_MS = 30_000;
/** An idle server repeats its time for a few seconds, but never for this long. */
const FROZEN_MS = 15_000;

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

/** The server's clock stands still for saved objects. */
const serverClock = { now: 0, hasMoved: false };

function open() {
  clearTimeout(visit?.timer);
  const route = current();
  visit = { route, view: viewOf(route) };
  chrome.show(route);
  if (route.page === "queue") {
    // The line has its own placeholders, and its search box should take keys at once.
    main.replaceChildren(visit.view.element);
    const target = main.querySelector(route.clusterQueue ? ".line" : "#search");
    if (target instanceof HTMLElement) target.focus();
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
  return route.page === "queue" ? queue(route) : overview(route);
}

/** @param {Visit} own */
async function refresh(own) {
  own.timer = undefined;
  const began = performance.now();
  const queues = api.queues(own.route.namespace).then((queues) => {
    record([...queues.cluster, ...queues.local]);
    serverClock.hasMoved ||= serverClock.now !== 0 && serverClock.now !== queues.now;
    serverClock.now = queues.now;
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
  const { now, hasMoved } = serverClock;
  const isFrozen = now !== 0 && !hasMoved && Date.now() - now > FROZEN_MS;
  const { warnings } = api.latest;
  const notices = warnings.map(sentence);
  if (warnings.some((warning) => warning.includes("stale"))) showStatus("Stale", "amber", notices);
  else if (isFrozen) showStatus("Snapshot", "grey", notices);
  else showStatus("Live", "green", notices);
}

/**
 * An outage leaves the last answer on screen. A refusal takes it away.
 * @param {Visit} own
 * @param {unknown} reason
 */
function showFailure(own, reason) {
  const error = reason instanceof api.ApiError ? reason : new api.ApiError(0, String(reason));
  const isRefusal = error.code === 401 || error.code === 403;
  if (own.drawnAt && !isRefusal) {
    const since = clock(own.drawnAt, Date.now());
    showStatus("Offline", "red", [
      `${sentence(error.message)} This is how things stood at ${since}.`,
    ]);
    return;
  }
  own.drawnAt = undefined;
  patch(placeholder, failure(error, own.route.job?.namespace ?? own.route.namespace));
  display(placeholder);
  showStatus(isRefusal ? "No access" : "Connecting", "grey", []);
}

/**
 * @param {string} text
 * @param {string} tone
 * @param {string[]} notices
 */
function showStatus(text, tone, notices) {
  patch(byId("status"), h(`span.pill.${tone}`, {}, text));
  const banners = notices.map((notice) => h(tone === "red" ? "p.red" : "p.amber", {}, notice));
  patch(byId("notices"), banners);
  main.classList.toggle("outdated", tone === "red");
}

chrome.start();
await session.start();
addEventListener("hashchange", open);
document.addEventListener("visibilitychange", () => {
  if (document.hidden || visit.timer === undefined) return;
  clearTimeout(visit.timer);
  refresh(visit);
});
open();
