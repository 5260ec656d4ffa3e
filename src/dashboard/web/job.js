// One job's story: where it stands, why it waits and when it may start.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { nodeFit, quotaFit } from "./fit.js";
import * as format from "./format.js";
import {
  bar,
  bullets,
  card,
  crumbs,
  facts,
  figure,
  keyOf,
  largestHolders,
  shortList,
} from "./parts.js";
import { describe } from "./reasons.js";
import { href } from "./route.js";
import { state } from "./states.js";

/** @import { Queues, View, Workload } from "./types.js" */

const NEIGHBOURS = 5;

/**
 * @param {{ namespace: string, name: string }} job
 * @returns {View}
 */
export function job({ namespace, name }) {
  const element = h("div.page");
  /** Its position when the page first saw it. @type {number | undefined} */
  let first;
  return {
    element,
    async refresh(queues) {
      const workload = await api.unless(404, api.workload(namespace, name));
      if (!workload) return patch(element, await notWaiting(namespace, name));
      first ??= workload.status.positionInClusterQueue;
      const now = Date.parse(workload.observedAt ?? "");
      const [ahead, visible] = await Promise.all([
        justAhead(workload, now),
        api.unless(403, queues),
      ]);
      const { advice = [], details = [], notes = [] } = workload.status;
      const main = [quotaFit(workload), nodeFit(workload), ahead];
      const side = [
        details.length > 0 && card("What is in the way", undefined, bullets(details)),
        advice.length > 0 && card("What would help", undefined, bullets(advice)),
        visible && holding(workload, visible),
        notes.length > 0 && card("Notes", undefined, bullets(notes)),
      ];
      patch(
        element,
        introduction(workload, now),
        h("div.answers", {}, place(workload, first), workAhead(workload), start(workload, now)),
        h("div.columns", {}, h("div", {}, main), h("div", {}, side)),
      );
    },
  };
}

/**
 * @param {Workload} workload
 * @param {number} now
 */
function introduction({ metadata, status }, now) {
  const { label, tone } = describe(status.reason);
  const { owner } = status;
  return [
    crumbs(status.clusterQueueName),
    h(
      "header.title",
      {},
      h("h1", {}, metadata.name),
      owner && h("span.tag", {}, `${owner.kind} ${owner.name}`),
    ),
    h(
      `section.verdict.${tone}`,
      {},
      h(
        "div",
        {},
        h("h2", {}, label, h("code", {}, status.reason)),
        h("p", { id: "message" }, format.sentence(status.message)),
      ),
      facts({
        Namespace: metadata.namespace,
        LocalQueue: status.localQueueName,
        Priority: format.number(status.priority),
        Size: format.size(status.requests),
        Waited: format.age(metadata.creationTimestamp, now),
      }),
    ),
  ];
}

/**
 * @param {Workload} workload
 * @param {number | undefined} first
 */
function place({ status }, first) {
  const { positionInClusterQueue: ahead, pendingInClusterQueue: length = 0 } = status;
  if (ahead === undefined) return unanswered("Place", "Not queued", "It has no place in a line.");

  const gained = (first ?? ahead) - ahead;
  const moved = `${gained > 0 ? "up" : "down"} ${format.number(Math.abs(gained))} since you opened this`;
  const marker = h("span.marker", { style: `left: ${format.percent(ahead, length - 1)}` });
  const local = format.number(status.positionInLocalQueue ?? 0);
  return card(
    "Place",
    gained !== 0 && h(gained > 0 ? "span.change.green" : "span.change.amber", {}, moved),
    figure(format.number(ahead), `ahead of it in ${status.clusterQueueName}`),
    bar(length - 1, { used: ahead }, marker),
    h("p.scale", {}, h("span", {}, "front"), h("span", {}, `${format.number(length)} queued`)),
    h("p.quiet", {}, `${local} ahead of it in LocalQueue ${status.localQueueName}.`),
  );
}

/** @param {Workload} workload */
function workAhead({ status }) {
  const [main, ...others] = format.asked(status.ahead ?? {});
  if (!main) {
    const text = status.ahead ? "Nothing is asked for ahead of it." : "It is in no line.";
    return unanswered("Work ahead", "None", text);
  }
  const own = format.parse(status.requests[main.name]);
  const mine = format.phrase({ name: main.name, value: own });
  return card(
    "Work ahead",
    undefined,
    figure(format.phrase(main), "asked for before it"),
    bar(main.value + own, { ahead: main.value, used: own }),
    h("p.scale", {}, h("span", {}, "others"), h("span", {}, `this job: ${mine}`)),
    others.length > 0 && h("p.quiet", {}, `Also ${others.map(format.phrase).join(", ")}.`),
  );
}

/**
 * @param {Workload} workload
 * @param {number} now
 */
function start({ status: { forecast, noForecast } }, now) {
  if (!forecast)
    return unanswered("Start", "No forecast", noForecast && format.sentence(noForecast));

  const median = Date.parse(forecast.medianStart);
  const late = Date.parse(forecast.p90Start);
  const whole = 1.15 * Math.max(late - now, 60_000);
  const marker = h("span.marker", { style: `left: ${format.percent(median - now, whole)}` });
  const bound = `9 in 10 by ${format.clock(late, now)} (${format.wait(forecast.p90Start, now)})`;
  return card(
    "Start",
    undefined,
    figure(format.wait(forecast.medianStart, now), `even odds by ${format.clock(median, now)}`),
    bar(whole, { early: median - now, late: late - Math.max(median, now) }, marker),
    h("p.scale", {}, h("span", {}, "now"), h("span", {}, bound)),
    h("p.quiet", {}, format.sentence(forecast.basis)),
  );
}

/**
 * @param {string} title
 * @param {string} answer
 * @param {string | undefined} why
 */
function unanswered(title, answer, why) {
  return card(title, undefined, h("p.figure.quiet", {}, h("b", {}, answer)), h("p.quiet", {}, why));
}

/**
 * The jobs before it in the ClusterQueue or, for a tenant, in the LocalQueue.
 * @param {Workload} workload
 * @param {number} now
 */
async function justAhead(workload, now) {
  const { namespace } = workload.metadata;
  const { clusterQueueName: clusterQueue, localQueueName: localQueue } = workload.status;
  const { positionInClusterQueue = 0, positionInLocalQueue = 0 } = workload.status;
  if (positionInClusterQueue === 0) return undefined;

  const choices = [
    { title: "Just ahead", filter: { clusterQueue }, at: positionInClusterQueue },
    {
      title: "Just ahead in its LocalQueue",
      filter: { namespace, clusterQueue, localQueue },
      at: positionInLocalQueue,
    },
  ];
  for (const { title, filter, at } of choices.filter(({ at }) => at > 0)) {
    const row = Math.max(0, at - NEIGHBOURS);
    const slice = await api.unless(403, api.workloads(filter, row, at - row));
    if (!slice) continue;
    // The line may have moved between the two requests.
    const self = slice.items.map(keyOf).indexOf(keyOf(workload));
    const before = self < 0 ? slice.items : slice.items.slice(0, self);
    const line = href({ page: "queue", namespace: undefined, ...filter, row });
    const link = h("a", { href: line }, "Show in the line");
    return card(title, link, shortList([...before, workload], now, workload));
  }
  return undefined;
}

/**
 * @param {Workload} workload
 * @param {Queues} queues
 */
function holding({ status }, { cluster, local, now }) {
  const whole = cluster.find(({ metadata }) => metadata.name === status.clusterQueueName);
  const own = local.filter((queue) => queue.status.clusterQueueName === status.clusterQueueName);
  const queues = whole?.status.holders ? [whole] : own;
  const holders = queues.flatMap((queue) => queue.status.holders ?? []);
  const [main] = format.asked(status.requests);
  if (!main || holders.length === 0) return undefined;

  const total = format.sum(queues.map((queue) => queue.status.reservingWorkloads));
  const where = queues === own ? ` in ${own[0]?.metadata.namespace}` : "";
  const aside = `${format.count(total, "job")}${where}`;
  return card("Holding the quota", aside, largestHolders(holders, main.name, now));
}

/**
 * @param {string} namespace
 * @param {string} name
 */
async function notWaiting(namespace, name) {
  const queues = await api.unless(403, api.localQueues(namespace));
  const holders = queues?.items.flatMap(({ status }) => status.holders ?? []);
  const holder = holders?.find((holder) => holder.name === name);
  const back = h("a.button", { href: href({ page: "queue" }) }, "See the waiting jobs");
  if (!queues || !holder) {
    const text = `It has started or finished, or ${namespace} has no Workload of that name.`;
    return state("search", `${name} is not waiting`, h("p", {}, text), back);
  }
  const held = `${format.size(holder.requests)} in ${holder.flavors.join(" and ")}`;
  const age = format.age(holder.since, Date.parse(queues.observedAt));
  return state("done", `${name} has started`, h("p", {}, `It has held ${held} for ${age}.`), back);
}
