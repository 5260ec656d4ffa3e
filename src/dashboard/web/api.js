// Reads of queuelens.dev/v1alpha1.

import * as session from "./session.js";

/** @import { Filter, List, Queue, Queues, Slice, Workload } from "./types.js" */

const ROOT = "/apis/queuelens.dev/v1alpha1";
const TIMEOUT_MS = 15_000;
/** Each refusal is a line in the cluster's audit log, so a refused read is not soon repeated. */
const REFUSAL_MS = 60_000;

/** @type {Map<string, { error: ApiError, until: number }>} */
const refusals = new Map();

/** What came with the latest answer. */
export const latest = { warnings: /** @type {string[]} */ ([]) };

export class ApiError extends Error {
  /**
   * @param {number} code The HTTP status, or 0 if there was no answer.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * Turns one kind of failure into nothing.
 * @template T
 * @param {number} code
 * @param {Promise<T>} answer
 */
export async function unless(code, answer) {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof ApiError && error.code === code) return undefined;
    throw error;
  }
}

export function forgetRefusals() {
  refusals.clear();
}

/**
 * @param {string | undefined} namespace
 * @returns {Promise<Queues>}
 */
export async function queues(namespace) {
  /** @type {Promise<List<Queue>>} */
  const clusterQueues = get("clusterqueuesummaries");
  if (!namespace) {
    const { items, observedAt } = await clusterQueues;
    return { cluster: items, local: [], now: Date.parse(observedAt) };
  }
  const [cluster, local] = await Promise.all([unless(403, clusterQueues), localQueues(namespace)]);
  return { cluster: cluster?.items ?? [], local: local.items, now: Date.parse(local.observedAt) };
}

/**
 * @param {string | undefined} namespace
 * @param {string} [clusterQueue]
 * @returns {Promise<List<Queue>>}
 */
export function localQueues(namespace, clusterQueue) {
  const fieldSelector = selector({ "status.clusterQueueName": clusterQueue });
  return get(within(namespace, "localqueuesummaries"), { fieldSelector });
}

/**
 * @param {Filter} filter
 * @param {number} offset
 * @param {number} limit
 * @returns {Promise<Slice>}
 */
export async function workloads(filter, offset, limit) {
  const fieldSelector = selector({
    "status.clusterQueueName": filter.clusterQueue,
    "status.localQueueName": filter.localQueue,
    "status.reason": filter.reason,
  });
  const query = { fieldSelector, search: filter.search ?? "", offset, limit };
  /** @type {List<Workload>} */
  const list = await get(within(filter.namespace, "pendingworkloads"), query);
  const { items, metadata, observedAt } = list;
  // Past the end, an answer does not tell how long the list is.
  if (items.length === 0 && offset > 0) return workloads(filter, 0, limit);
  const total = offset + items.length + (metadata.remainingItemCount ?? 0);
  return { offset, items, total, now: Date.parse(observedAt) };
}

/**
 * @param {string} namespace
 * @param {string} name
 * @returns {Promise<Workload>}
 */
export function workload(namespace, name) {
  return get(`${within(namespace, "pendingworkloads")}/${encodeURIComponent(name)}`);
}

/**
 * @param {string | undefined} namespace
 * @param {string} plural
 */
function within(namespace, plural) {
  return namespace ? `namespaces/${encodeURIComponent(namespace)}/${plural}` : plural;
}

/** @param {Record<string, string | undefined>} fields */
function selector(fields) {
  return Object.entries(fields)
    .flatMap(([field, value]) => (value ? `${field}=${value.replace(/[\\,=]/g, "\\$&")}` : []))
    .join(",");
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string | number>} parameters
 * @returns {Promise<T>}
 */
async function get(path, parameters = {}) {
  const refusal = refusals.get(path);
  if (refusal && performance.now() < refusal.until) throw refusal.error;

  const query = new URLSearchParams({ pretty: "false" });
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== "") query.set(name, String(value));
  }
  const response = await session
    .request(`${ROOT}/${path}?${query}`, {
      headers: { accept: "application/json" },
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    .catch(() => {
      throw new ApiError(0, "the server did not answer");
    });

  // A refusal comes from kube-apiserver, which knows nothing of our warnings.
  if (response.status !== 403) latest.warnings = warningsOf(response);
  if (response.ok) return response.json();
  const status = await response.json().catch(() => undefined);
  const message = status?.message ?? `the server answered ${response.status}`;
  const error = new ApiError(response.status, message);
  if (error.code === 403) refusals.set(path, { error, until: performance.now() + REFUSAL_MS });
  throw error;
}

/** @param {Response} response */
function warningsOf(response) {
  const quoted = (response.headers.get("warning") ?? "").matchAll(/"((?:[^"\\]|\\.)*)"/g);
  return Array.from(quoted, ([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}
