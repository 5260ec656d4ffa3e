// One job, from queueing to its end.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import * as format from "./format.js";
import { card, command, crumbs, facts } from "./parts.js";
import { pill, stage } from "./reasons.js";
import { latest, unless } from "./request.js";
import { current, href } from "./route.js";
import { shortList } from "./rows.js";
import { runningStory } from "./running.js";
import { state } from "./states.js";
import { neighbours, verdict, waitingStory } from "./waiting.js";

/** @import { Child, Job, View } from "./types.js" */

/** @typedef {{ label: string, tone: string, at: number }} Step */

const CHOICES_SHOWN = 20;
const STEPS_SHOWN = 12;
const ENDED = { label: "Ended", tone: "grey" };

/**
 * @param {{ namespace: string, name: string }} address The name is a Workload's or its job's.
 * @returns {View}
 */
export function job({ namespace, name }) {
  const element = h("div.page");
  /** @type {Job | undefined} */
  let last;
  /** Its position when the page first saw it in line. @type {number | undefined} */
  let first;
  /** @type {Step[]} */
  const steps = [];
  const record = (/** @type {Step} */ step) =>
    steps.at(-1)?.label !== step.label && steps.push(step);

  return {
    element,
    async refresh(queues) {
      // Every link from here must lead a tenant to what they may read.
      if (!current().namespace && !(await api.seesAllJobs())) {
        if (current().job) location.replace(href({ ...current(), namespace }));
        return;
      }
      const { found, seesRunning } = await find(namespace, name, last?.metadata.name);
      if (found.length > 1) return patch(element, choices(name, found));
      const [job] = found;
      if (!job && (!last || !seesRunning))
        return patch(element, notFound(namespace, name, seesRunning));

      const now = job ? Date.parse(job.observedAt ?? "") : Date.now();
      record({ ...(job ? stage(job) : ENDED), at: now });
      const side = [job && evictions(job, now), history(steps, now)];
      last = job ?? last;
      if (job?.kind === "PendingWorkload") {
        const { status } = job;
        first =
          status.positionInClusterQueue === undefined
            ? undefined
            : (first ?? status.positionInClusterQueue);
        const around = await neighbours(job, await unless("Forbidden", queues), now);
        const story = waitingStory(status, now, {
          first,
          main: around.ahead,
          side: [side, around.holders],
        });
        patch(element, heading(job), verdict(status, summary(job, now)), story);
      } else if (job) {
        first = undefined;
        patch(element, heading(job), runningStory(job, now, summary(job, now), side));
      } else if (last) {
        patch(element, heading(last), ended(last, side));
      }
    },
  };
}

/**
 * The Workload of that name, or else those of the job of that name. As in `why`, a kind may come
 * before a slash.
 * @param {string} namespace
 * @param {string} name
 * @param {string | undefined} known The Workload that the name has led to before.
 */
async function find(namespace, name, known) {
  const [own = "", kind] = name.split("/").reverse();
  const isWorkload = !kind || kind === "workload";
  const named = (known || isWorkload) && (await api.workload(namespace, known ?? own));
  if (named) return { found: [named], seesRunning: true };

  const filter = { namespace, owner: own };
  const [waiting, running] = await Promise.all([
    api.jobs(filter, 0, CHOICES_SHOWN),
    unless("Forbidden", api.jobs({ ...filter, show: "running" }, 0, CHOICES_SHOWN)),
  ]);
  const found = [...waiting.items, ...(running?.items ?? [])].filter(
    ({ status }) => own && (!kind || status.owner?.kind.toLowerCase() === kind.toLowerCase()),
  );
  const seesRunning = running !== undefined;
  if (found.length !== 1 || !found[0]) return { found, seesRunning };
  // A list leaves out the details.
  const whole = await api.workload(namespace, found[0].metadata.name);
  return { found: whole ? [whole] : [], seesRunning };
}

/** @param {Job} job */
function heading({ kind, metadata: { namespace, name }, status }) {
  const { owner, clusterQueueName: clusterQueue } = status;
  const show = kind === "RunningWorkload" ? "running" : undefined;
  return [
    crumbs(
      [namespace, { page: "overview", namespace }],
      [clusterQueue, { page: "queue", clusterQueue, show }],
    ),
    h(
      "header.title",
      {},
      h("h1", {}, name),
      owner && h("span.tag", {}, `${owner.kind} ${owner.name}`),
    ),
  ];
}

/**
 * @param {Job} job
 * @param {number} now
 */
function summary({ metadata, status }, now) {
  return facts({
    Namespace: metadata.namespace,
    LocalQueue: status.localQueueName,
    Priority: format.number(status.priority),
    Size: status.size,
    Age: format.age(metadata.creationTimestamp, now),
  });
}

/**
 * @param {Job} job
 * @param {number} now
 */
function evictions({ kind, status }, now) {
  if (!status.evictions) return undefined;
  const { count, lastTime, lastReason, lastMessage } = status.evictions;
  const ran = kind === "PendingWorkload" && status.ranSeconds;
  return card(
    "Evictions",
    format.count(count, "time"),
    facts({
      "Last reason": lastReason,
      When: lastTime && `${format.age(lastTime, now)} ago`,
      "Ran for": ran ? format.span(1000 * ran) : undefined,
    }),
    lastMessage && h("p.more", {}, format.sentence(lastMessage)),
  );
}

/**
 * @param {Step[]} steps
 * @param {number} now
 */
function history(steps, now) {
  if (steps.length < 2) return undefined;
  const step = (/** @type {Step} */ { at, ...kind }) =>
    h("li", {}, pill(kind), h("small", {}, format.clock(at, now)));
  return card(
    "Since you opened this",
    undefined,
    h("ol.steps", {}, steps.slice(-STEPS_SHOWN).map(step)),
  );
}

/**
 * The API keeps nothing of a Workload that has finished, so it cannot tell how one ended.
 * @param {Job} job As it was last seen.
 * @param {Child} side
 */
function ended({ metadata: { namespace = "", name } }, side) {
  const text = "It neither waits nor runs any more: it has finished, or it was deleted.";
  const what = h("div", {}, h("h2", {}, ENDED.label), h("p", { id: "message" }, text));
  const how = h("div.advice", {}, "To see how it ended: ", why(namespace, name));
  return [
    h("section.verdict.grey", {}, what, how),
    h("div.columns", {}, h("div"), h("div", {}, side)),
  ];
}

/**
 * @param {string} name
 * @param {Job[]} jobs
 */
function choices(name, jobs) {
  const list = card("Its Workloads", undefined, shortList(jobs, latest.savedAt ?? Date.now()));
  return [crumbs(), h("header.title", {}, h("h1", {}, name)), list];
}

/**
 * @param {string} namespace
 * @param {string} name
 * @param {boolean} seesRunning
 */
function notFound(namespace, name, seesRunning) {
  const title = seesRunning ? `${name} neither waits nor runs` : `${name} is not waiting`;
  const text = seesRunning
    ? `It has ended, Kueue has made no Workload for it, or ${namespace} has no job of that name.`
    : "It may have started: you may not read runningworkloads.";
  const back = h("a.button", { href: href({ page: "queue" }) }, "See the waiting jobs");
  const ask = why(namespace, name);
  return state(
    "search",
    title,
    h("p", {}, text),
    ask && h("p", {}, "This tells which: ", ask),
    back,
  );
}

/**
 * The command that also reads jobs and finished Workloads. Anyone can write an address, so it is
 * offered only for names that mean nothing to a shell.
 * @param {string} namespace
 * @param {string} name
 */
function why(namespace, name) {
  const isPlain = [namespace, name].every((text) => /^[a-z0-9][a-z0-9./-]*$/i.test(text));
  return isPlain && command(`queuelens why ${name} -n ${namespace}`);
}
