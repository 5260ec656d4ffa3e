// What a job asks for, against the quota and the nodes that could give it.

import { h } from "./dom.js";
import * as format from "./format.js";
import { bar, card, tick } from "./parts.js";

/** @import { FlavorFit, ResourceFit, Workload } from "./types.js" */

/** @param {Workload} workload */
export function quotaFit({ status: { flavors = [] } }) {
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

/** @param {Workload} workload */
export function nodeFit({ status: { nodes } }) {
  if (!nodes) return undefined;
  return card("Nodes", undefined, h("p", {}, format.sentence(nodes.message)));
}
