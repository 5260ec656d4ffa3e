// What the page shows when it has nothing else to show.

import { h, input, svg } from "./dom.js";
import { sentence } from "./format.js";

/** @import { ApiError } from "./request.js" */
/** @import { Child } from "./types.js" */

const ICONS = {
  empty: "M4 13l2.5-7h11l2.5 7v5H4zM4 13h5l1 2h4l1-2h5",
  search: "M11 4.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M16 16l4 4",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  clock: "M12 4a8 8 0 1 0 0 16a8 8 0 0 0 0-16M12 8v4l2.5 2",
  done: "M5.5 12.5l4.5 4.5l8.5-9.5",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.01",
};

/**
 * @param {keyof typeof ICONS} icon
 * @param {string} title
 * @param {Child[]} body
 */
export function state(icon, title, ...body) {
  const drawing = svg("svg", { viewBox: "0 0 24 24" }, svg("path", { d: ICONS[icon] }));
  const badge = h(`span.badge.${icon}`, { "aria-hidden": true }, drawing);
  return h("section.state", { "data-key": title }, badge, h("h2", {}, title), body);
}

export function loading() {
  const blocks = [h("i.title"), h("i"), h("i"), h("i"), h("i")];
  return h("div.skeleton", { role: "status", "aria-label": "Loading" }, blocks);
}

/**
 * @param {ApiError} error
 * @param {string | undefined} namespace The one that was asked about.
 */
export function failure({ reason, message }, namespace) {
  const detail = h("p.detail", {}, sentence(message));
  const explained = (/** @type {string} */ text) => [h("p", {}, text), detail];
  switch (reason) {
    case "Unauthorized":
      return state("lock", "The cluster does not accept your credentials", [
        explained("Log in again, then restart queuelens dashboard."),
      ]);
    case "Forbidden": {
      const title = namespace ? `You may not read ${namespace}` : "Choose your namespace";
      const text = namespace
        ? "Ask an administrator for access, or choose a namespace of yours."
        : "You may not read the whole cluster. In your own namespace, jobs keep their true places.";
      return state("lock", title, h("p", {}, text), namespaceForm(), detail);
    }
    case "Invalid":
      return state("alert", "This address is not valid", detail);
    default:
      return state("clock", "Cannot load the queues", explained("This page keeps trying."));
  }
}

/**
 * The API knows a namespace only by what is in it.
 * @param {string} namespace
 */
export function unknownNamespace(namespace) {
  const text = "The namespace does not exist, or it has no LocalQueue and no job.";
  return state("empty", `Nothing is known of ${namespace}`, h("p", {}, text));
}

function namespaceForm() {
  const box = input({
    name: "namespace",
    placeholder: "Namespace",
    "aria-label": "Your namespace",
    required: true,
  });
  return h("form", { id: "choose" }, box, h("button.primary", {}, "Show its jobs"));
}
