// One job as a row, in the line and in short lists.

import { h } from "./dom.js";
import * as format from "./format.js";
import { keyOf } from "./parts.js";
import { cause, describe, pill, risk } from "./reasons.js";
import { jobHref } from "./route.js";

/** @import { Child, Holder, Job, Pending, PendingStatus } from "./types.js" */

/** Names that begin with this many of the same characters are of one family, such as a sweep. */
const FAMILY = 20;
/** Kueue ends a Workload's name with a dash and five characters of a hash. */
const HASH = 6;
const HOLDERS_SHOWN = 6;

/** Each column's class and heading. */
export const COLUMNS = {
  waiting: {
    at: "Position",
    job: "Job",
    why: "Reason",
    size: "Size",
    priority: "Priority",
    age: "Age",
    when: "Starts",
    cause: "Cause",
  },
  running: {
    job: "Job",
    why: "Preemption",
    size: "Size",
    priority: "Priority",
    age: "Flavor",
    when: "Held for",
    cause: "Cause",
  },
};

/**
 * Makes a function that draws a name so that, where it must be cut, what it shares with the
 * other names goes first.
 * @param {{ name: string }[]} objects
 */
export function namer(objects) {
  /** @type {Map<string, string>} */
  const prefixes = new Map();
  for (const { name } of objects) {
    let prefix = prefixes.get(name.slice(0, FAMILY)) ?? name;
    while (!name.startsWith(prefix)) prefix = prefix.slice(0, -1);
    prefixes.set(name.slice(0, FAMILY), prefix);
  }
  return (/** @type {string} */ name) => {
    if (name.length <= FAMILY) return h("b.name", {}, name);
    const prefix = prefixes.get(name.slice(0, FAMILY)) ?? name;
    const end = name.length - HASH;
    // The word before the first difference says what differs, as in `seed-3`.
    const words = prefix === name ? "" : prefix.replace(/[^-]*-?[^-]*$/, "");
    const shared = Math.min(words.length, end);
    return h(
      "b.name",
      { title: name },
      shared > 0 && h("span.shared", {}, name.slice(0, shared)),
      h("span.own", {}, name.slice(shared, end)),
      h("span", {}, name.slice(end)),
    );
  };
}

/**
 * A job's cells, by the classes of `COLUMNS`.
 * @param {Job} job
 * @param {number} now
 * @param {ReturnType<typeof namer>} name
 * @param {{ isTabStop: boolean, namesClusterQueue: boolean }} options
 * @returns {Record<string, Child>}
 */
export function cells(job, now, name, { isTabStop, namesClusterQueue }) {
  const { kind, metadata, status } = job;
  const { owner, clusterQueueName } = status;
  const detail = [
    owner && !metadata.name.includes(owner.name) && `${owner.kind} ${owner.name} · `,
    `${metadata.namespace} · ${status.localQueueName}`,
    namesClusterQueue && clusterQueueName && ` → ${clusterQueueName}`,
  ];
  const link = { href: jobHref(metadata), tabindex: isTabStop ? undefined : -1 };
  const common = {
    job: h("a.named", link, name(metadata.name), h("small", {}, detail)),
    size: status.size ?? "–",
    priority: format.number(status.priority),
    cause: format.sentence(status.message),
  };
  if (kind === "RunningWorkload") {
    const when = format.age(status.since, now);
    return { ...common, why: pill(risk(status)), age: status.flavors.join(", "), when };
  }
  return {
    ...common,
    at: position(status),
    why: pill(cause(status)),
    age: format.age(metadata.creationTimestamp, now),
    when: start(status, now) ?? "–",
  };
}

/**
 * A few jobs, all waiting or all running.
 * @param {Job[]} jobs
 * @param {number} now
 * @param {Job} [own] The one to highlight.
 */
export function shortList(jobs, now, own) {
  const name = namer(jobs.map(({ metadata }) => metadata));
  const rows = jobs.map((job) => {
    const contents = cells(job, now, name, { isTabStop: true, namesClusterQueue: false });
    const isRunning = job.kind === "RunningWorkload";
    // There is no heading to say what the time is.
    contents.when = isRunning ? `for ${contents.when}` : timing(job, now);
    const columns = ["at", "job", "why", "size", "when", "cause"];
    return h(
      isRunning ? "div.row.item.running" : "div.row.item",
      { "data-key": keyOf(job), "aria-current": job === own },
      columns.map((column) => contents[column] && h(`span.${column}`, {}, contents[column])),
    );
  });
  return h("div.items", { "data-steady": true }, rows);
}

/**
 * The jobs that hold the most of a resource.
 * @param {Holder[]} holders
 * @param {number} total A summary names only so many.
 * @param {string} resource
 * @param {number} now
 */
export function largestHolders(holders, total, resource, now) {
  const held = (/** @type {Holder} */ holder) => format.parse(holder.requests[resource]);
  const largest = holders.toSorted((a, b) => held(b) - held(a)).slice(0, HOLDERS_SHOWN);
  const name = namer(largest);
  const rows = largest.map((holder) => {
    const { namespace, flavors, size, since, idle } = holder;
    const detail = `${namespace} · ${flavors.join(", ")} · ${format.age(since, now)}`;
    const why = idle && h("small.idle", {}, `Idle: ${describe(idle).label.toLowerCase()}`);
    const link = { href: jobHref(holder) };
    return h(
      "div.entry",
      { "data-key": `${namespace}/${holder.name}` },
      h("a.named", link, name(holder.name), h("small", {}, detail), why),
      h("span.size", {}, size),
    );
  });
  const rest = total - largest.length;
  return [
    rows.length > 0 && h("div.items", { "data-steady": true }, rows),
    rest > 0 && h("p.more", {}, `and ${format.number(rest)} more`),
  ];
}

/** @param {PendingStatus} status */
function position({ positionInClusterQueue: ahead, positionInLocalQueue }) {
  if (ahead === undefined) {
    return positionInLocalQueue === undefined
      ? h("span.position.none", { title: "Not queued" }, "–")
      : h("span.position.none", { title: "Queued, at a position that you may not read" }, "?");
  }
  const title = `${format.count(ahead, "job")} ahead`;
  return h(ahead === 0 ? "span.position.head" : "span.position", { title }, format.number(ahead));
}

/**
 * @param {PendingStatus} status
 * @param {number} now
 */
function start({ forecast, needsAction }, now) {
  if (forecast) return format.wait(forecast.medianStart, now);
  return needsAction ? "never" : undefined;
}

/**
 * @param {Pending} job
 * @param {number} now
 */
function timing({ metadata, status }, now) {
  return status.forecast
    ? `starts ${start(status, now)}`
    : `${format.age(metadata.creationTimestamp, now)} old`;
}
