// Pieces that several views draw.

import { h } from "./dom.js";
import * as format from "./format.js";
import { href } from "./route.js";

/** @import { Child, Resource, Route } from "./types.js" */

/** Advice gives a command after a colon, to the end, or else in parentheses. */
const COMMAND = /((?<=: )kubectl .+$|(?<=\()kubectl [^)]+(?=\)))/;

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
 * A card of one figure.
 * @param {string} title
 * @param {string} value
 * @param {string} unit
 * @param {Child} detail
 */
export function answer(title, value, unit, detail) {
  return card(title, undefined, figure(value, unit), h("p.quiet", {}, detail));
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

/**
 * @param {string[]} lines
 * @param {(line: string) => Child} draw
 */
export function bullets(lines, draw = format.sentence) {
  const items = lines.map((line) => h("li", {}, draw(line)));
  return h("ul.bullets", {}, items);
}

/**
 * A sentence whose command can be copied and run.
 * @param {string} text
 */
export function withCommand(text) {
  const [before = "", line, ...after] = text.split(COMMAND);
  if (!line) return format.sentence(text);
  const rest = after.join("");
  return [format.capitalize(before), command(line), rest && `${rest}.`];
}

/** @param {string} line */
export function command(line) {
  // Browsers give the clipboard only to pages on HTTPS or loopback.
  const copy = isSecureContext && h("button.copy", { type: "button" }, "Copy");
  return h("span.command", {}, h("code", {}, line), copy);
}

/** @param {[string | undefined, Route][]} steps Those after the overview. */
export function crumbs(...steps) {
  const overview = h("a", { href: href({ page: "overview" }) }, "Overview");
  const links = steps.map(([name, route]) => name && h("a", { href: href(route) }, name));
  return h("nav.crumbs", { "aria-label": "Breadcrumbs" }, overview, links);
}

/** @param {Resource<unknown>} resource */
export function keyOf({ metadata }) {
  return `${metadata.namespace ?? ""}/${metadata.name}`;
}
