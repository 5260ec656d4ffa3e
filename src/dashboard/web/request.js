// Requests to queuelens.dev/v1alpha1, and what their failures mean.

import * as session from "./session.js";

const ROOT = "/apis/queuelens.dev/v1alpha1";
const TIMEOUT_MS = 15_000;
/** Each refusal is a line in the cluster's audit log, so one that lasts is asked for less often. */
const MAX_BACKOFF_MS = 60_000;
/** A kube-apiserver that is starting refuses everyone until it has read their roles. */
const STARTUP_MS = 30_000;

/** The paths that have been read. @type {Set<string>} */
const allowed = new Set();
/** @type {Map<string, { error: ApiError, since: number, until: number }>} */
const refusals = new Map();

/** What came with the latest answers. */
export const latest = {
  warnings: /** @type {string[]} */ ([]),
  /** The time of saved objects, if those are what is served. */
  savedAt: /** @type {number | undefined} */ (undefined),
};

export class ApiError extends Error {
  /**
   * @param {"Unauthorized" | "Forbidden" | "NotFound" | "Invalid" | "Unavailable"} reason
   * @param {string} message
   */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

/**
 * Turns one kind of failure into nothing.
 * @template T
 * @param {ApiError["reason"]} reason
 * @param {Promise<T>} answer
 */
export async function unless(reason, answer) {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof ApiError && error.reason === reason) return undefined;
    throw error;
  }
}

/** @param {string} path */
export function isAllowed(path) {
  return allowed.has(path);
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string | number>} parameters
 * @returns {Promise<T>}
 */
export async function get(path, parameters = {}) {
  const refusal = refusals.get(path);
  if (refusal && performance.now() < refusal.until) throw refusal.error;

  const query = new URLSearchParams({ pretty: "false" });
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== "") query.set(name, String(value));
  }
  try {
    const answer = await send(`${path}?${query}`);
    allowed.add(path);
    refusals.delete(path);
    if (answer.items) latest.savedAt = answer.saved ? Date.parse(answer.observedAt) : undefined;
    return answer;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.reason === "Unavailable") refusals.clear();
    throw error.reason === "Forbidden" ? refuse(path, error) : error;
  }
}

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export function post(path, body) {
  return send(path, JSON.stringify(body));
}

/**
 * Records a refusal. One of what was allowed before is an outage, until it has lasted.
 * @param {string} path
 * @param {ApiError} error
 */
function refuse(path, error) {
  const now = performance.now();
  const since = refusals.get(path)?.since ?? now;
  if (allowed.has(path) && now - since < STARTUP_MS) {
    refusals.set(path, { error, since, until: now });
    return new ApiError(
      "Unavailable",
      "the cluster refuses what it allowed before, as it does while it restarts",
    );
  }
  allowed.delete(path);
  refusals.set(path, { error, since, until: now + Math.min(now - since, MAX_BACKOFF_MS) });
  return error;
}

/**
 * @param {string} target
 * @param {string} [body]
 */
async function send(target, body) {
  const unanswered = () => {
    throw new ApiError("Unavailable", "the dashboard's server did not answer");
  };
  const response = await session
    .request(`${ROOT}/${target}`, {
      method: body ? "POST" : "GET",
      headers: { accept: "application/json", ...(body && { "content-type": "application/json" }) },
      body,
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    .catch(unanswered);

  if (!response.ok) throw errorOf(response.status, await response.json().catch(() => undefined));
  latest.warnings = warningsOf(response);
  return response.json().catch(unanswered);
}

/**
 * @param {number} code
 * @param {{ message?: string, details?: { name?: string } } | undefined} status
 */
function errorOf(code, status) {
  const message = status?.message;
  if (code === 401) return new ApiError("Unauthorized", message ?? "unauthorized");
  if (code === 403) return new ApiError("Forbidden", message ?? "forbidden");
  if (code === 404) {
    // Without an object's name, it is the whole API that is missing.
    return message && status.details?.name
      ? new ApiError("NotFound", message)
      : new ApiError("Unavailable", "the cluster does not serve the queuelens API just now");
  }
  if (message)
    return new ApiError(code === 400 || code === 422 ? "Invalid" : "Unavailable", message);
  // These come from kube-apiserver or a gateway, as plain text.
  const cause =
    code === 429 ? "the cluster is too busy to answer" : "the queuelens server is out of reach";
  return new ApiError("Unavailable", cause);
}

/** @param {Response} response */
function warningsOf(response) {
  const quoted = (response.headers.get("warning") ?? "").matchAll(/"((?:[^"\\]|\\.)*)"/g);
  return Array.from(quoted, ([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}
