// Each cohort as a picture of who borrows from whom. Kueue does not record whose quota a borrower
// has, so all that is lent flows through the middle.

import * as api from "./api.js";
import { h, patch, svg } from "./dom.js";
import * as format from "./format.js";
import { unless } from "./request.js";
import { href } from "./route.js";
import { state } from "./states.js";
import { isTelling, quota, quotaLegend } from "./summary.js";

/** @import { Cohort, FlavorQuota, Member, ResourceQuota, View } from "./types.js" */

/** @typedef {{ name: string, value: number }} Party */

const PARTIES_SHOWN = 6;
/** As in the style sheet. */
const PARTY_HEIGHT = 44;
/** The width of all of a side's bands together. */
const FLOW_WIDTH = 22;

/** @returns {View} */
export function cohorts() {
  const element = h("div.page");
  return {
    element,
    async refresh() {
      const list = await unless("Forbidden", api.cohorts());
      if (!list) {
        const text = "That takes the right to list cohortsummaries, which name every team's queue.";
        return patch(element, state("lock", "You may not read the cohorts", h("p", {}, text)));
      }
      if (list.items.length === 0) {
        const text =
          "ClusterQueues that name the same cohort can borrow each other's unused quota.";
        return patch(element, state("empty", "No cohorts", h("p", {}, text)));
      }
      const members = list.items.flatMap(({ status }) => status.members);
      const legend = quotaLegend(members.flatMap(({ flavors }) => flavors));
      patch(
        element,
        h("header.title.spread", {}, h("h1", {}, "Cohorts"), legend),
        list.items.map(cohortCard),
      );
    },
  };
}

/** @param {Cohort} cohort */
function cohortCard({ metadata: { name }, status }) {
  const { parentName, message, flavors, members } = status;
  const flows = flavors.flatMap((flavor) =>
    format.byProminence(flavor.resources).flatMap((sum) => flow(flavor.name, sum, members) ?? []),
  );
  return h(
    "section.card.cohort",
    { "data-key": name },
    h("header", {}, h("h2", {}, name), parentName && h("span.tag", {}, `in cohort ${parentName}`)),
    message && h("p.notice.red", {}, format.sentence(message)),
    flows.length > 0 ? h("div.flows", {}, flows) : !message && h("p.quiet", {}, "Nobody borrows."),
    h("div.members", {}, members.map(memberCard)),
  );
}

/**
 * Who lends and who borrows one resource, if anyone does.
 * @param {string} flavor
 * @param {ResourceQuota} sum The whole cohort's.
 * @param {Member[]} members
 */
function flow(flavor, sum, members) {
  const find = (/** @type {FlavorQuota[]} */ flavors) =>
    flavors.find(({ name }) => name === flavor)?.resources.find(({ name }) => name === sum.name);
  const side = (/** @type {"lent" | "borrowed"} */ field, /** @type {string} */ outside) =>
    [
      ...members.map(({ name, flavors }) => ({
        name,
        value: format.parse(find(flavors)?.[field]),
      })),
      { name: "Outside the cohort", value: format.parse(outside) },
    ].filter(({ value }) => value > 0);
  const [lenders, borrowers] = [side("lent", sum.borrowed), side("borrowed", sum.lent)];
  if (borrowers.length === 0) return undefined;

  const total = totalOf(borrowers);
  // The Cohort's own quota, and what cannot be shared evenly among the lenders.
  const rest = Number((total - totalOf(lenders)).toFixed(3));
  if (rest > 0) lenders.push({ name: "The cohort as a whole", value: rest });
  const [left, right] = [largest(lenders), largest(borrowers)];
  const height = PARTY_HEIGHT * Math.max(left.length, right.length);
  const list = (/** @type {Party[]} */ parties, /** @type {string} */ verb) =>
    parties.map(({ name, value }) => {
      const amount = `${verb} ${format.phrase({ name: sum.name, value })}`;
      return h("li.named", {}, h("b", { title: name }, name), h("small", {}, amount));
    });
  const picture = svg(
    "svg",
    { viewBox: `0 0 100 ${height}`, height, preserveAspectRatio: "none", "aria-hidden": true },
    svg("g", { class: "lending" }, bands(left, 0, height)),
    svg("g", { class: "borrowing" }, bands(right, 90, height)),
  );
  const subject = h("span.subject", {}, h("b", {}, flavor), ` ${format.label(sum.name)}`);
  const held = [sum.reserved, sum.nominal].map((text) =>
    format.amount(sum.name, format.parse(text)),
  );
  return h(
    "figure.flow",
    { "data-key": `${flavor} ${sum.name}` },
    h(
      "figcaption.caption",
      {},
      subject,
      h("span.numbers", {}, `${held.join(" of ")} held in the cohort`),
    ),
    h("ul.lenders", {}, list(left, "lends")),
    picture,
    h("ul.borrowers", {}, list(right, "borrows")),
  );
}

/**
 * A band from each party to the middle, as wide as its part.
 * @param {Party[]} parties
 * @param {number} edge Where the parties are, from 0 to 100. Those on the right get an arrowhead.
 * @param {number} height
 */
function bands(parties, edge, height) {
  const total = totalOf(parties);
  const turn = (edge + 50) / 2;
  return parties.map(({ value }, index) => {
    const width = Math.max(1, (FLOW_WIDTH * value) / total);
    const from = height / 2 + PARTY_HEIGHT * (index - (parties.length - 1) / 2) - width / 2;
    const to = height / 2 + FLOW_WIDTH * (totalOf(parties.slice(0, index)) / total - 0.5);
    const there = `M${edge},${from}C${turn},${from} ${turn},${to} 50,${to}`;
    const back = `v${width}C${turn},${to + width} ${turn},${from + width} ${edge},${from + width}`;
    const arrowhead = edge > 50 ? `v4L100,${from + width / 2}L${edge},${from - 4}` : "";
    return svg("path", { d: `${there}${back}${arrowhead}Z` });
  });
}

/** @param {Party[]} parties */
function largest(parties) {
  const sorted = parties.toSorted((a, b) => b.value - a.value);
  if (sorted.length <= PARTIES_SHOWN) return sorted;
  const rest = sorted.splice(PARTIES_SHOWN - 1);
  return [...sorted, { name: `The rest (${rest.length})`, value: totalOf(rest) }];
}

/** @param {Party[]} parties */
function totalOf(parties) {
  return format.sum(parties.map(({ value }) => value));
}

/** @param {Member} member */
function memberCard({ name, kind, weight, share, flavors }) {
  const line = href({ page: "queue", clusterQueue: name });
  const title = kind === "Cohort" ? `Cohort ${name}` : h("a", { href: line }, name);
  const fairness = share !== undefined && `weight ${weight} · share ${format.number(share)}`;
  return h(
    "article",
    { "data-key": `${kind} ${name}` },
    h("div.caption", {}, h("h3", {}, title), h("small", {}, fairness)),
    quota(flavors, isTelling),
  );
}
