// What needs a fix besides waiting jobs: queues that admit nothing, and quota that is held idle.

import { h } from "./dom.js";
import * as format from "./format.js";
import { card, keyOf } from "./parts.js";
import { href } from "./route.js";
import { largestHolders } from "./rows.js";

/** @import { Filter, Queue, Queues } from "./types.js" */

/**
 * A namespace's LocalQueues or else the ClusterQueues, as far as a filter reaches.
 * @param {Filter} filter
 * @param {Queues} queues
 */
export function faults({ namespace, clusterQueue }, { cluster = [], local }) {
  const reached = (namespace ? local : cluster).filter(
    ({ metadata, status }) =>
      !clusterQueue || (status.clusterQueueName ?? metadata.name) === clusterQueue,
  );
  return {
    inactive: reached.filter(({ status }) => !status.active),
    idle: reached.flatMap(({ status }) => status.holders ?? []).filter((holder) => holder.idle),
  };
}

/**
 * @param {Filter} filter
 * @param {Queues} queues
 */
export function queueFaults(filter, queues) {
  const { inactive, idle } = faults(filter, queues);
  const [main] = idle.flatMap(({ requests }) => format.asked(requests));
  return [
    inactive.length > 0 &&
      card("Queues that admit nothing", undefined, h("div.items", {}, inactive.map(entry))),
    main &&
      card(
        "Quota held idle",
        format.count(idle.length, "job"),
        largestHolders(idle, idle.length, main.name, queues.now),
      ),
  ];
}

/** @param {Queue} queue */
function entry(queue) {
  const { metadata, status } = queue;
  const link = href({ page: "queue", clusterQueue: status.clusterQueueName ?? metadata.name });
  const why = h("small.whole", {}, format.sentence(status.message ?? ""));
  const name = h("a.named", { href: link }, h("b", {}, metadata.name), why);
  return h("div.entry", { "data-key": keyOf(queue) }, name);
}
