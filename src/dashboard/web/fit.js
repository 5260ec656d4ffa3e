// What a job asks for, against the quota and the nodes that could give it.

import { h } from "./dom.js";
import * as format from "./format.js";
import { bar, card, tick } from "./parts.js";
import { pill } from "./reasons.js";

/** @import { FlavorFit, PendingStatus, PodSetFit, ResourceFit } from "./types.js" */

const VERDICTS = {
  Fits: { label: "Fits", tone: "green" },
  NotNow: { label: "Not now", tone: "amber" },
  Never: { label: "Never", tone: "red" },
  NotChecked: { label: "Not checked", tone: "grey" },
};
/** More pods than this are drawn as a bar. */
const MAX_PODS = 32;

/** @param {PendingStatus} status */
export function quotaFit({ flavors = [] }) {
  if (flavors.length === 0) return undefined;
  const names = { used: "Asked and free", short: "Missing", free: "Left over" };
  const keys = Object.entries(names).map(([name, text]) => h(`span.key.${name}`, {}, text));
  return card("Quota", h("span.legend", {}, keys), flavors.map(flavorFit));
}

/** @param {FlavorFit} flavor */
function flavorFit({ name, podSets, ineligible, resources }) {
  const head = h("h3", {}, name, h("small", {}, `for ${podSets.join(", ")}`));
  const body = ineligible
    ? h("p.quiet", {}, `Not usable: it ${ineligible}.`)
    : format.byProminence(resources).map(resourceFit);
  return h("div.flavor", {}, head, body);
}

/** @param {ResourceFit} resource */
function resourceFit({ name, ...quantities }) {
  const asked = format.parse(quantities.requested);
  const free = format.parse(quantities.available);
  const ceiling = format.parse(quantities.ceiling);
  const amount = (/** @type {number} */ value) => format.amount(name, value);

  let verdict = h("span.pill.green", {}, "Fits");
  if (asked > free) verdict = h("span.pill.amber", {}, `${amount(asked - free)} short`);
  if (asked > ceiling) verdict = h("span.pill.red", {}, `${amount(ceiling)} at most`);

  const whole = Math.max(asked, free);
  const parts = { used: Math.min(asked, free), short: asked - free, free: free - asked };
  const limit = asked > ceiling && tick(ceiling, whole, "The most that the queue can ever have");
  return h(
    "div.fit",
    {},
    h("span.subject", { title: name }, format.label(name)),
    bar(whole, parts, limit),
    h("span.numbers", {}, h("span", {}, h("b", {}, amount(asked)), ` asked, ${amount(free)} free`)),
    verdict,
  );
}

/** @param {PendingStatus} status */
export function nodeFit({ nodes }) {
  if (!nodes) return undefined;
  const { verdict, message, podSets = [] } = nodes;
  const rows = podSets.map((podSet) => podSetFit(podSet, message));
  return card("Nodes", pill(VERDICTS[verdict]), h("p.finding", {}, format.sentence(message)), rows);
}

/**
 * @param {PodSetFit} podSet
 * @param {string} said What the card says already.
 */
function podSetFit(podSet, said) {
  const { name, flavors, count, feasibleNodes, podsWithRoom, verdict, message } = podSet;
  const pod = (/** @type {number} */ index) => h(index < podsWithRoom ? "i.used" : "i.short");
  const drawing =
    count > MAX_PODS
      ? bar(count, { used: podsWithRoom, short: count - podsWithRoom })
      : h("div.pods", {}, [...Array(count).keys()].map(pod));
  const room = h(
    "span",
    {},
    h("b", {}, format.number(podsWithRoom)),
    ` of ${format.count(count, "pod")}`,
  );
  const nodes = h("span", {}, `${format.count(feasibleNodes, "node")} with room`);
  const subject = [h("b", {}, flavors.join(" + ")), ` ${name}`];
  return h(
    "div.fit",
    {},
    h("span.subject", { title: `${name} on ${flavors.join(" and ")}` }, subject),
    drawing,
    h("span.numbers", {}, room, nodes),
    pill(VERDICTS[verdict]),
    verdict !== "Fits" && !said.includes(message) && h("small", {}, format.sentence(message)),
  );
}
