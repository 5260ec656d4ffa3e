// Numbers, quantities and times as people say them.

/** @import { Requests } from "./types.js" */

const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} value */
export function number(value) {
  return NUMBER.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * The value of a Kubernetes quantity.
 * @param {string} quantity
 */
export function parse(quantity = "0") {
  const suffix = quantity.match(/[a-z]*$/i)?.[0] ?? "";
  const scale = BINARY.includes(suffix)
    ? 1024 ** BINARY.indexOf(suffix)
    : 1000 ** (DECIMAL.indexOf(suffix) - DECIMAL.indexOf(""));
  return Number.parseFloat(quantity) * scale;
}

/**
 * An amount without its resource's name: `8`, `1.5 TiB`.
 * @param {string} resource
 * @param {number} value
 */
export function amount(resource, value) {
  if (!/memory$|storage$|^hugepages-/.test(resource) || value < 1024) return number(value);
  const power = Math.min(Math.floor(Math.log2(value) / 10), BINARY.length - 1);
  return `${number(Math.round((10 * value) / 1024 ** power) / 10)}\u00a0${BINARY[power]}B`;
}

/** @param {string} resource */
export function isGpu(resource) {
  return resource.endsWith("/gpu");
}

/** @param {string} resource */
export function label(resource) {
  if (resource === "nvidia.com/gpu") return "GPU";
  return resource === "cpu" ? "CPU" : resource;
}

/**
 * Sorts GPUs first, then other devices, then the resources that every pod asks for.
 * @template {{ name: string }} R
 * @param {R[]} resources
 */
export function byProminence(resources) {
  const rank = (/** @type {R} */ { name }) => Number(!isGpu(name)) + Number(!name.includes("/"));
  return resources.toSorted((a, b) => rank(a) - rank(b));
}

/**
 * What is asked for, the most telling resource first.
 * @param {Requests} requests
 */
export function asked(requests) {
  const all = Object.entries(requests).map(([name, text]) => ({ name, value: parse(text) }));
  return byProminence(all.filter(({ value }) => value > 0));
}

/**
 * An amount with its resource's name: `8 GPUs`, `64 GiB memory`.
 * @param {{ name: string, value: number }} request
 */
export function phrase({ name, value }) {
  const noun = label(name);
  return noun === name ? `${amount(name, value)} ${name}` : count(value, noun);
}

/**
 * A length of time to two units at most: `45s`, `12m`, `3h 5m`, `2d 4h`.
 * @param {number} milliseconds
 */
export function span(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 120) return `${seconds}s`;
  if (hours === 0) return `${minutes}m`;
  if (hours < 48) return minutes % 60 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
  const days = Math.floor(hours / 24);
  return hours % 24 ? `${days}d ${hours % 24}h` : `${days}d`;
}

/**
 * @param {string | undefined} since
 * @param {number} now
 */
export function age(since, now) {
  return since ? span(now - Date.parse(since)) : "–";
}

/**
 * How long until a forecast time, no more precisely than a forecast deserves.
 * @param {string} until
 * @param {number} now
 */
export function wait(until, now) {
  const left = Date.parse(until) - now;
  if (left < 30_000) return "now";
  return left < 120_000 ? "~1m" : `~${span(left)}`;
}

/**
 * A time of day, with its date unless that is today's.
 * @param {number} time
 * @param {number} now
 */
export function clock(time, now) {
  const day = DAY.format(time);
  return day === DAY.format(now) ? CLOCK.format(time) : `${day}, ${CLOCK.format(time)}`;
}

/** @param {number} time */
export function moment(time) {
  return MOMENT.format(time);
}

/**
 * The API's messages are clauses. A first word that may be a name keeps its case.
 * @param {string} text
 */
export function sentence(text) {
  return /[.?!]$/.test(text) ? capitalize(text) : `${capitalize(text)}.`;
}

/** @param {string} text */
export function capitalize(text) {
  return text.replace(/^[a-z](?=[a-z]*[ ,:])/, (letter) => letter.toUpperCase());
}

/**
 * A CSS percentage, within bounds.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole > 0 ? Math.min(Math.max(part / whole, 0), 1) : 0;
  return `${(100 * share).toFixed(2)}%`;
}
