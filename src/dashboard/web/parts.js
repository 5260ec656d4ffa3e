// Pieces that several views draw.

import { h } from "./dom.js";
import * as format from "./format.js";
import { reasonPill } from "./reasons.js";
import { href, jobHref } from "./route.js";

/** @import { Child, Holder, Resource, Workload } from "./types.js" */

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} body
 */
export function card(title, aside, ...body) {
  const head = h("header", {}, h("h2", {}, title), aside && h("span.aside", {}, aside));
  return h("section.card", { "data-key": title }, head, body);
}

/**
 * Labelled values, side by side.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const fact = (/** @type {[string, Child]} */ [name, value]) =>
    value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl.facts", {}, Object.entries(values).map(fact));
}

/**
 * A large number and what it counts.
 * @param {string} value
 * @param {string} unit
 */
export function figure(value, unit) {
  return h("p.figure", {}, h("b", {}, value), " ", h("span", {}, unit));
}

/**
 * A bar of coloured parts, on a track that stands for `whole`.
 * @param {number} whole
 * @param {Record<string, number>} parts By class name.
 * @param {Child} [mark]
 */
export function bar(whole, parts, mark) {
  const segments = Object.entries(parts).map(([name, value]) =>
    h(`i.${name}`, { style: `width: ${format.percent(value, whole)}`, "data-empty": value <= 0 }),
  );
  return h("div.bar", {}, h("div.track", {}, segments), mark);
}

/**
 * A tick across a bar.
 * @param {number} value
 * @param {number} whole
 * @param {string} title
 */
export function tick(value, whole, title) {
  return h("span.tick", { style: `left: ${format.percent(value, whole)}`, title });
}

/** @param {string[]} lines */
export function bullets(lines) {
  const items = lines.map((line) => h("li", {}, format.sentence(line)));
  return h("ul.bullets", {}, items);
}

/** @param {string} [clusterQueue] */
export function crumbs(clusterQueue) {
  const overview = h("a", { href: href({ page: "overview" }) }, "Overview");
  const queue =
    clusterQueue && h("a", { href: href({ page: "queue", clusterQueue }) }, clusterQueue);
  return h("nav.crumbs", { "aria-label": "Breadcrumbs" }, overview, queue);
}

/** @param {Resource<unknown>} resource */
export function keyOf({ metadata }) {
  return `${metadata.namespace ?? ""}/${metadata.name}`;
}

/** @param {Workload} workload */
export function position({ status: { positionInClusterQueue: ahead } }) {
  if (ahead === undefined) return h("span.position.none", { title: "Not queued" }, "–");
  const title = `${format.count(ahead, "job")} ahead`;
  return h(ahead === 0 ? "span.position.head" : "span.position", { title }, format.number(ahead));
}

/**
 * @param {string} name
 * @param {Child} detail
 */
export function named(name, detail) {
  return h("span.named", {}, h("b", { title: name }, name), h("small", {}, detail));
}

/**
 * A few waiting jobs.
 * @param {Workload[]} workloads
 * @param {number} now
 * @param {Workload} [own] The one to highlight.
 */
export function shortList(workloads, now, own) {
  const rows = workloads.map((workload) => {
    const { metadata, status } = workload;
    return h(
      "a.item",
      { "data-key": keyOf(workload), href: jobHref(workload), "aria-current": workload === own },
      position(workload),
      named(metadata.name, `${metadata.namespace} · ${status.localQueueName}`),
      reasonPill(status.reason),
      h("span.size", {}, format.size(status.requests)),
      h("span.when", {}, timing(workload, now)),
    );
  });
  return h("div.items", {}, rows);
}

/**
 * @param {Workload} workload
 * @param {number} now
 */
function timing({ metadata, status: { forecast } }, now) {
  return forecast
    ? `starts ${format.wait(forecast.medianStart, now)}`
    : `waited ${format.age(metadata.creationTimestamp, now)}`;
}

/**
 * The jobs that hold the most of a resource.
 * @param {Holder[]} holders
 * @param {string} resource
 * @param {number} now
 */
export function largestHolders(holders, resource, now) {
  const held = (/** @type {Holder} */ holder) => format.parse(holder.requests[resource]);
  const largest = holders.toSorted((a, b) => held(b) - held(a)).slice(0, 6);
  const rows = largest.map(({ namespace, name, flavors, requests, since }) =>
    h(
      "div.item",
      { "data-key": `${namespace}/${name}` },
      named(name, `${namespace} · ${flavors.join(", ")} · ${format.age(since, now)}`),
      h("span.size", {}, format.size(requests)),
    ),
  );
  return h("div.items", {}, rows);
}
