// What the views ask of queuelens.dev/v1alpha1.

import { ApiError, get, isAllowed, post, unless } from "./request.js";
import { account } from "./session.js";

/** @import { Cohort, Filter, Job, List, Place, Preview, Queue, Queues, Slice } from "./types.js" */

const PENDING = "pendingworkloads";
const RUNNING = "runningworkloads";
/** No object has such a name, and a path cannot carry it. */
const NO_NAME = /^\.{0,2}$|[/%\\;]/;

/**
 * @param {string | undefined} namespace
 * @returns {Promise<Queues>}
 */
export async function queues(namespace) {
  /** @type {Promise<List<Queue>>} */
  const clusterQueues = get("clusterqueuesummaries");
  if (!namespace) {
    const [{ items, observedAt }, seesAll] = await Promise.all([clusterQueues, seesAllJobs()]);
    return { cluster: items, local: [], seesAll, now: Date.parse(observedAt) };
  }
  const [cluster, local, seesAll] = await Promise.all([
    unless("Forbidden", clusterQueues),
    localQueues(namespace),
    seesAllJobs(),
  ]);
  return {
    cluster: cluster?.items,
    local: local.items,
    seesAll,
    now: Date.parse(local.observedAt),
  };
}

/** Whether the user may list the jobs of every namespace. */
export async function seesAllJobs() {
  return isAllowed(PENDING) || Boolean(await unless("Forbidden", get(PENDING, { limit: 1 })));
}

/**
 * @param {string | undefined} namespace
 * @param {string} [clusterQueue]
 * @returns {Promise<List<Queue>>}
 */
export async function localQueues(namespace, clusterQueue) {
  const fieldSelector = selector({ "status.clusterQueueName": clusterQueue });
  return get(within(namespace, "localqueuesummaries"), { fieldSelector });
}

/** Those that have a LocalQueue or, for a tenant, those that are known to be theirs. */
export async function namespaces() {
  const list = await unless("Forbidden", localQueues(undefined));
  return list?.items.map(({ metadata }) => metadata.namespace ?? "") ?? account.namespaces;
}

/** @returns {Promise<List<Cohort>>} */
export function cohorts() {
  return get("cohortsummaries");
}

/**
 * @param {Filter} filter
 * @param {number} offset
 * @param {number} limit
 * @returns {Promise<Slice>}
 */
export async function jobs(filter, offset, limit) {
  const isRunning = filter.show === "running";
  const fieldSelector = selector({
    "status.clusterQueueName": filter.clusterQueue,
    "status.localQueueName": filter.localQueue,
    "status.owner.name": filter.owner,
    "status.reason": isRunning ? undefined : filter.reason,
    "status.needsAction": filter.show === "fix" ? "true" : undefined,
  });
  const query = { fieldSelector, search: filter.search ?? "", offset, limit };
  /** @type {List<Job>} */
  const list = await get(within(filter.namespace, isRunning ? RUNNING : PENDING), query);
  const { items, metadata, observedAt } = list;
  // Past the end, an answer does not tell how long the list is.
  if (items.length === 0 && offset > 0) return jobs(filter, 0, limit);
  const total = offset + items.length + (metadata.remainingItemCount ?? 0);
  return { offset, items, total, now: Date.parse(observedAt) };
}

/**
 * The first row of a list of waiting jobs that is not before a place. A list goes by ClusterQueue
 * and position, and ends with the jobs that have none.
 * @param {Filter} filter
 * @param {Place} place
 */
export async function rowAt(filter, { clusterQueue, position }) {
  let [low, high] = [0, Infinity];
  while (low < high) {
    const middle = high === Infinity ? 0 : Math.floor((low + high) / 2);
    const { items, offset, total } = await jobs(filter, middle, 1);
    const found = offset === middle && items[0] && placeOf(items[0]);
    const isBefore =
      found &&
      (found.clusterQueue === clusterQueue
        ? found.position < position
        : found.clusterQueue < clusterQueue);
    [low, high] = isBefore ? [middle + 1, Math.min(high, total)] : [low, middle];
  }
  return low;
}

/**
 * @param {Job} job
 * @returns {Place | undefined}
 */
export function placeOf({ kind, status }) {
  if (kind !== "PendingWorkload") return undefined;
  const { clusterQueueName: clusterQueue, positionInClusterQueue: position } = status;
  return clusterQueue && position !== undefined ? { clusterQueue, position } : undefined;
}

/**
 * A Workload that waits or runs. It is looked for twice, or an eviction between two requests
 * would hide it.
 * @param {string} namespace
 * @param {string} name
 * @returns {Promise<Job | undefined>}
 */
export async function workload(namespace, name) {
  if (NO_NAME.test(name)) return undefined;
  for (const plural of [PENDING, RUNNING, PENDING]) {
    const answer = get(`${within(namespace, plural)}/${encodeURIComponent(name)}`);
    const job = await unless("NotFound", plural === RUNNING ? unless("Forbidden", answer) : answer);
    if (job) return job;
  }
  return undefined;
}

/**
 * @param {string} namespace
 * @param {object} spec A Workload's.
 * @returns {Promise<Preview>}
 */
export async function preview(namespace, spec) {
  const kind = { apiVersion: "queuelens.dev/v1alpha1", kind: "WorkloadPreview" };
  return post(within(namespace, "workloadpreviews"), { ...kind, spec });
}

/**
 * @param {string | undefined} namespace
 * @param {string} plural
 */
function within(namespace, plural) {
  if (namespace && NO_NAME.test(namespace)) {
    throw new ApiError("Invalid", `no namespace can be named ${namespace}`);
  }
  return namespace ? `namespaces/${encodeURIComponent(namespace)}/${plural}` : plural;
}

/** @param {Record<string, string | undefined>} fields */
function selector(fields) {
  return Object.entries(fields)
    .flatMap(([field, value]) => (value ? `${field}=${value.replace(/[\\,=]/g, "\\$&")}` : []))
    .join(",");
}
