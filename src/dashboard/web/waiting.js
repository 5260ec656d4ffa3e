// The story of a job that waits, or would: where it stands, why, and when it may start.

import * as api from "./api.js";
import { h } from "./dom.js";
import { nodeFit, quotaFit } from "./fit.js";
import * as format from "./format.js";
import { answer, bar, bullets, card, figure, keyOf, withCommand } from "./parts.js";
import { cause } from "./reasons.js";
import { unless } from "./request.js";
import { href, jobHref } from "./route.js";
import { largestHolders, namer, shortList } from "./rows.js";
import { GROUNDS } from "./running.js";

/** @import { Child, Pending, PendingStatus, Queues } from "./types.js" */

const NEIGHBOURS = 5;
const VICTIMS_SHOWN = 6;

/**
 * Why it waits, and what would help.
 * @param {PendingStatus} status
 * @param {Child} facts
 * @param {string} [title] In place of the reason's name.
 */
export function verdict(status, facts, title) {
  const { label, tone } = cause(status);
  const { reason, message, advice = [] } = status;
  const heading = h("h2", {}, title ?? label, h("code", {}, reason));
  return h(
    `section.verdict.${tone}`,
    {},
    h("div", {}, heading, h("p", { id: "message" }, format.sentence(message))),
    facts,
    advice.length > 0 &&
      h("div.advice", {}, h("h3", {}, "What would help"), bullets(advice, withCommand)),
  );
}

/**
 * @param {PendingStatus} status
 * @param {number} now
 * @param {{ first?: number, main?: Child, side?: Child }} more Its position when the page first
 *   saw it, and more cards for each column.
 */
export function waitingStory(status, now, { first, main, side }) {
  const { details = [], notes = [] } = status;
  return [
    h("div.answers", {}, place(status, first), workAhead(status), start(status, now)),
    h(
      "div.columns",
      {},
      h(
        "div",
        {},
        quotaFit(status),
        details.length > 0 && card("What is in the way", undefined, bullets(details)),
        nodeFit(status),
        main,
      ),
      h(
        "div",
        {},
        prediction(status),
        side,
        notes.length > 0 && card("Notes", undefined, bullets(notes)),
      ),
    ),
  ];
}

/**
 * The cards about other jobs.
 * @param {Pending} job
 * @param {Queues | undefined} queues
 * @param {number} now
 */
export async function neighbours(job, queues, now) {
  const [ahead, holders] = await Promise.all([justAhead(job, now), holding(job, queues, now)]);
  return { ahead, holders };
}

/**
 * @param {PendingStatus} status
 * @param {number | undefined} first
 */
function place(status, first) {
  const { positionInClusterQueue: ahead, pendingInClusterQueue: length } = status;
  const { positionInLocalQueue: local, localQueueName, clusterQueueName } = status;
  if (local === undefined) {
    return isUnplaced(status)
      ? unanswered("Place", "Unknown", "Its queue was not read.")
      : unanswered("Place", "Not queued", "It has no place in a line.");
  }
  const inLocalQueue = `ahead of it in LocalQueue ${localQueueName}`;
  if (ahead === undefined) {
    const text = `Its place in ClusterQueue ${clusterQueueName} is not known: other namespaces' jobs may be ahead.`;
    return answer("Place", format.number(local), inLocalQueue, text);
  }

  const gained = (first ?? ahead) - ahead;
  const moved = `${gained > 0 ? "up" : "down"} ${format.number(Math.abs(gained))} since you opened this`;
  const line = length !== undefined && [
    bar(length - 1, { used: ahead }, marker(ahead, length - 1)),
    scale("front", `${format.number(length)} queued`),
  ];
  return card(
    "Place",
    gained !== 0 && h(gained > 0 ? "span.change.green" : "span.change.amber", {}, moved),
    figure(format.number(ahead), `ahead of it in ${clusterQueueName}`),
    line,
    h("p.quiet", {}, `${format.number(local)} ${inLocalQueue}.`),
  );
}

/**
 * Whether its queue was not read, so that having no position says nothing.
 * @param {PendingStatus} status
 */
function isUnplaced({ clusterQueueName, reason, reasonSource }) {
  return !clusterQueueName && (reasonSource === "Reported" || reason === "Unknown");
}

/** @param {PendingStatus} status */
function workAhead(status) {
  if (!status.ahead) {
    return status.positionInLocalQueue === undefined && !isUnplaced(status)
      ? unanswered("Work ahead", "None", "It is in no line.")
      : unanswered("Work ahead", "Unknown", "Not every job of its ClusterQueue was read.");
  }
  const [main, ...others] = format.asked(status.ahead);
  if (!main) return unanswered("Work ahead", "None", "Nothing that can start is ahead of it.");

  const own = format.parse(status.requests[main.name]);
  return card(
    "Work ahead",
    undefined,
    figure(format.phrase(main), "asked for before it"),
    bar(main.value + own, { ahead: main.value, used: own }),
    scale("others", `this job: ${format.phrase({ name: main.name, value: own })}`),
    others.length > 0 && h("p.quiet", {}, `Also ${others.map(format.phrase).join(", ")}.`),
  );
}

/**
 * @param {PendingStatus} status
 * @param {number} now
 */
function start({ forecast, noForecast, needsAction }, now) {
  if (!forecast) {
    return needsAction
      ? unanswered("Start", "Never", "Waiting will not start it: someone has to act.")
      : unanswered("Start", "No forecast", noForecast && format.sentence(noForecast));
  }
  const median = Date.parse(forecast.medianStart);
  const late = Date.parse(forecast.p90Start);
  const whole = 1.15 * Math.max(late - now, 60_000);
  const parts = { early: median - now, late: late - Math.max(median, now) };
  return card(
    "Start",
    undefined,
    figure(format.wait(forecast.medianStart, now), `even odds by ${format.clock(median, now)}`),
    bar(whole, parts, marker(median - now, whole)),
    scale("now", `9 in 10 by ${format.clock(late, now)} (${format.wait(forecast.p90Start, now)})`),
    h("p.quiet", {}, format.sentence(forecast.basis)),
  );
}

/** @param {PendingStatus} status */
function prediction({ prediction, needsAction }) {
  // What waiting will not start has no other outcome to predict.
  if (!prediction || (needsAction && prediction.outcome === "Wait")) return undefined;
  const { outcome, flavors = [], victimCount, victims = [] } = prediction;
  const admits = `admit it${flavors.length > 0 ? ` in ${flavors.join(" and ")}` : ""}`;
  const text = {
    Admit: `Kueue's rules ${admits}.`,
    Preempt: `Kueue's rules preempt ${format.count(victimCount, "job")}, and then ${admits}.`,
    Wait: "Kueue's rules keep it waiting until something finishes or changes.",
  }[outcome];

  const shown = victims.slice(0, VICTIMS_SHOWN);
  const name = namer(shown);
  const entries = shown.map((victim) => {
    const detail = h(
      "small",
      {},
      `${victim.namespace} · ${GROUNDS[victim.reason] ?? victim.reason}`,
    );
    const link = h("a.named", { href: jobHref(victim) }, name(victim.name), detail);
    return h("div.entry", { "data-key": `${victim.namespace}/${victim.name}` }, link);
  });
  const rest = victimCount - shown.length;
  return card(
    "Prediction",
    "if nothing else changes",
    h("p.finding", {}, text),
    shown.length > 0 && h("div.items", { "data-steady": true }, entries),
    shown.length > 0 && rest > 0 && h("p.more", {}, `and ${format.number(rest)} more`),
  );
}

/**
 * The jobs before it in the ClusterQueue or, for a tenant, in the LocalQueue.
 * @param {Pending} job
 * @param {number} now
 */
async function justAhead(job, now) {
  const { namespace } = job.metadata;
  const { clusterQueueName: clusterQueue, localQueueName: localQueue } = job.status;
  const { positionInClusterQueue = 0, positionInLocalQueue = 0 } = job.status;
  const { title, filter, at } = (await api.seesAllJobs())
    ? { title: "Just ahead", filter: { clusterQueue }, at: positionInClusterQueue }
    : {
        title: "Just ahead in its LocalQueue",
        filter: { namespace, clusterQueue, localQueue },
        at: positionInLocalQueue,
      };
  if (at === 0) return undefined;

  const row = Math.max(0, at - NEIGHBOURS);
  const slice = await unless("Forbidden", api.jobs(filter, row, at - row));
  if (!slice) return undefined;
  // The line may have moved between the two requests.
  const self = slice.items.map(keyOf).indexOf(keyOf(job));
  const before = self < 0 ? slice.items : slice.items.slice(0, self);
  const line = href({ page: "queue", namespace: undefined, ...filter, row });
  return card(
    title,
    h("a", { href: line }, "Show in the line"),
    shortList([...before, job], now, job),
  );
}

/**
 * Who holds its ClusterQueue's quota. A tenant sees other namespaces as a count and a sum.
 * @param {Pending} job
 * @param {Queues | undefined} queues
 * @param {number} now
 */
async function holding({ metadata: { namespace }, status }, queues, now) {
  const { clusterQueueName, heldByOthers } = status;
  const [main] = format.asked(status.requests);
  if (!main || !clusterQueueName) return undefined;
  const title = "Holding the quota";
  const whole = queues?.cluster?.find(({ metadata }) => metadata.name === clusterQueueName)?.status;
  if (whole?.holders) {
    const total = format.count(whole.reservingWorkloads, "job");
    return card(
      title,
      total,
      largestHolders(whole.holders, whole.reservingWorkloads, main.name, now),
    );
  }

  const local = await unless("Forbidden", api.localQueues(namespace, clusterQueueName));
  const own = local?.items.map((queue) => queue.status) ?? [];
  const holders = own.flatMap((queue) => queue.holders ?? []);
  const ownTotal = format.sum(own.map((queue) => queue.reservingWorkloads));
  const total = ownTotal + (heldByOthers?.workloads ?? 0);
  if (total === 0) return undefined;
  const count = heldByOthers ? format.count(heldByOthers.workloads, "job") : "not known";
  const others = h(
    "div.entry",
    {},
    h("span.named", {}, h("b", {}, "Other namespaces"), h("small", {}, count)),
    h("span.size", {}, heldByOthers?.size),
  );
  return card(
    title,
    local && heldByOthers && format.count(total, "job"),
    heldByOthers?.workloads !== 0 && h("div.items", { "data-key": "others" }, others),
    largestHolders(holders, ownTotal, main.name, now),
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
 * @param {number} value
 * @param {number} whole
 */
function marker(value, whole) {
  return h("span.marker", { style: `left: ${format.percent(value, whole)}` });
}

/**
 * What the ends of a bar stand for.
 * @param {string} left
 * @param {string} right
 */
function scale(left, right) {
  return h("p.scale", {}, h("span", {}, left), h("span", {}, right));
}
