// Try a job: what would become of it if it were submitted now. Nothing is created.

import * as api from "./api.js";
import { h, input, patch, suggest } from "./dom.js";
import * as format from "./format.js";
import { card, facts } from "./parts.js";
import { ApiError, latest, unless } from "./request.js";
import { href } from "./route.js";
import { state } from "./states.js";
import { verdict, waitingStory } from "./waiting.js";

/** @import { Alternative, Attributes, Draft, Preview, Route, View } from "./types.js" */

/** A preview tries each alternative too, so it is asked for less often than a list. */
const REFRESH_MS = 10_000;
const GPU = "nvidia.com/gpu";

/**
 * @param {Route} route
 * @returns {View}
 */
export function tryJob(route) {
  const outcome = h("div.outcome", { tabindex: -1 });
  const title = h("header.title", {}, h("h1", {}, "Try a job"));
  const element = h("div.page", {}, title, form(route), outcome);
  const { namespace, localQueue } = route;
  const isComplete = namespace && localQueue;
  const text = "See where a job would stand and when it would start. Nothing is submitted.";
  if (!isComplete) patch(outcome, state("clock", "Describe a job", h("p", {}, text)));

  let askedAt = -Infinity;
  return {
    element,
    firstFocus: element.querySelector("input:invalid") ?? outcome,
    async refresh(queues) {
      // A refusal of the queues is no reason to take the form away, but an outage must show.
      await unless("Forbidden", queues);
      if (!isComplete || performance.now() - askedAt < REFRESH_MS) return;
      const isFirst = outcome.childElementCount === 0;
      try {
        patch(outcome, story(route, await api.preview(namespace, specOf(route))));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        patch(outcome, h("p.notice.red", { role: "alert" }, format.sentence(error.message)));
      }
      askedAt = performance.now();
      if (isFirst) outcome.firstElementChild?.scrollIntoView({ block: "nearest" });
    },
  };
}

/** @param {Route} route */
function form(route) {
  /** @type {(name: "namespace" | "localQueue" | keyof Draft, attributes?: Attributes) => HTMLInputElement} */
  const box = (name, attributes) =>
    input({ id: `try-${name}`, name, value: route[name], ...attributes });
  const count = (/** @type {number} */ min) => ({
    type: "number",
    min,
    max: 1_000_000,
    placeholder: min,
  });
  const namespace = box("namespace", { required: true, pattern: " *[a-z0-9\\-]+ *" });
  const localQueue = box("localQueue", { required: true });
  const fields = {
    Namespace: [namespace, suggest(namespace, api.namespaces)],
    LocalQueue: [
      localQueue,
      suggest(localQueue, async () => {
        const { items } = await api.localQueues(namespace.value.trim());
        return items.map(({ metadata }) => metadata.name);
      }),
    ],
    Pods: box("pods", count(1)),
    "GPUs per pod": box("gpus", count(0)),
    "CPUs per pod": box("cpu", { placeholder: "none" }),
    "Memory per pod": box("memory", { placeholder: "none, or like 64Gi" }),
    "Priority or its class": box("priority", { placeholder: "the default" }),
    "GPU resource": box("gpuResource", { placeholder: GPU }),
    "Node selector": box("nodeSelector", {
      placeholder: "key=value, …",
      pattern: "[^=,]+=[^=,]*(,[^=,]+=[^=,]*)*",
    }),
    "Tolerated taints": box("tolerations", { placeholder: "key, …" }),
  };
  const labels = Object.entries(fields).map(([name, field]) => h("label", {}, name, field));
  const element = /** @type {HTMLFormElement} */ (
    h("form.card.draft", {}, labels, h("button.primary", {}, "Try it"))
  );
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = Array.from(element.querySelectorAll("input"), ({ name, value }) => [
      name,
      value.trim(),
    ]);
    location.hash = href({ ...Object.fromEntries(values), page: "try" });
  });
  return element;
}

/** @param {Route} route */
function specOf({ localQueue, pods, gpus, gpuResource, cpu, memory, priority, ...placement }) {
  const requests = { cpu, memory, [gpuResource ?? GPU]: Number(gpus) > 0 ? gpus : undefined };
  const spec = {
    containers: [{ name: "main", resources: { requests } }],
    nodeSelector: Object.fromEntries(words(placement.nodeSelector).map((pair) => words(pair, "="))),
    tolerations: words(placement.tolerations).map((key) => ({ key, operator: "Exists" })),
  };
  const isNumber = /^-?\d+$/.test(priority ?? "");
  const priorityClassRef = {
    group: "kueue.x-k8s.io",
    kind: "WorkloadPriorityClass",
    name: priority,
  };
  return {
    queueName: localQueue,
    ...(priority && (isNumber ? { priority: Number(priority) } : { priorityClassRef })),
    podSets: [{ name: "main", count: Number(pods ?? 1), template: { spec } }],
  };
}

/**
 * @param {string | undefined} text
 * @param {string} separator
 */
function words(text, separator = ",") {
  return text?.split(separator).map((word) => word.trim()) ?? [];
}

/**
 * @param {Route} route
 * @param {Preview} preview
 */
function story(route, { status }) {
  const { alternatives, summary } = status;
  const stated = facts({
    ClusterQueue: status.clusterQueueName,
    Priority: format.number(status.priority),
    Size: status.size,
  });
  const entries = alternatives.map((alternative) => entry(route, alternative));
  const side =
    entries.length > 0 && card("Alternatives", "each was tried", h("div.items", {}, entries));
  return [
    verdict(status, stated, format.capitalize(summary)),
    waitingStory(status, latest.savedAt ?? Date.now(), { side }),
  ];
}

/**
 * Leads to the same form with that change.
 * @param {Route} route
 * @param {Alternative} alternative
 */
function entry(route, { change, summary, size, localQueueName, nodeSelector, podCounts }) {
  const labels = Object.entries(nodeSelector ?? {}).map((pair) => pair.join("="));
  const kept = words(route.nodeSelector).filter(
    (pair) => !((words(pair, "=")[0] ?? "") in (nodeSelector ?? {})),
  );
  const link = href({
    ...route,
    localQueue: localQueueName,
    pods: podCounts?.main?.toString() ?? route.pods,
    nodeSelector: [...kept, ...labels].join(","),
  });
  const name = h("a.named", { href: link }, h("b", {}, change), h("small", {}, summary));
  return h("div.entry", {}, name, h("span.size", {}, size));
}
