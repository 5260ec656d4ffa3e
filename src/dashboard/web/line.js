// The waiting line. Only the rows in sight exist, and they all come from one request, so no job
// is shown twice or left out while the queue moves.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import * as format from "./format.js";
import { keyOf, named, position } from "./parts.js";
import { reasonPill } from "./reasons.js";
import { jobHref } from "./route.js";

/** @import { Child, Filter, Slice, Workload } from "./types.js" */

const ROW_HEIGHT = 52;
/** Rows fetched on each side of those in sight. */
const MARGIN = 60;
/** Rows drawn on each side of those in sight. */
const OVERSCAN = 10;
/** Browsers limit an element's height. Past this, a pixel of scrolling moves the rows further. */
const MAX_HEIGHT = 8_000_000;
const COLUMNS = ["Position", "Job", "Reason", "Size", "Priority", "Waited", "Starts"];

export class Line {
  #rows = h("div.rows", { role: "rowgroup" });
  #spacer = h("div.spacer", {}, this.#rows);
  #scroller = h("div.scroller", { tabindex: -1 }, this.#spacer);
  element = h(
    "div.line",
    { role: "grid", tabindex: 0, "aria-label": "Waiting jobs" },
    h("div.row.heading", { role: "row" }, COLUMNS.map(heading)),
    this.#scroller,
  );

  /** @type {Slice | undefined} */
  #slice;
  /** @type {Promise<void> | undefined} */
  #loading;
  /** The row that the keyboard is on. */
  #active = -1;
  /** Whether the rows are still those of an earlier filter. */
  #isOutdated = false;
  /** @type {unknown[]} */
  #drawnFrom = [];
  #filter;
  #listener;
  /** The row to scroll to once the list's length is known. @type {number | undefined} */
  #goal;

  /**
   * @param {Filter} filter
   * @param {number} row The first to show.
   * @param {{ loaded(total: number): void, scrolled(row: number): void }} listener
   */
  constructor(filter, row, listener) {
    this.#filter = filter;
    this.#goal = row;
    this.#listener = listener;
    patch(
      this.#rows,
      Array.from({ length: OVERSCAN }, (_, index) =>
        h("div.row.blank", { style: place(index, 0) }),
      ),
    );
    this.#spacer.style.height = `${OVERSCAN * ROW_HEIGHT}px`;
    this.#scroller.addEventListener("scroll", () => this.#follow());
    this.#scroller.addEventListener("scrollend", () => listener.scrolled(this.#inSight().first));
    this.element.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#follow()).observe(this.#scroller);
  }

  /** Fetches the rows around those in sight. Only one request is out at a time. */
  load() {
    this.#loading ??= this.#fetchUntilCovered().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  /** @param {Filter} filter */
  setFilter(filter) {
    this.#filter = filter;
    this.#goal = 0;
    this.#active = -1;
    this.#isOutdated = true;
    this.#loadQuietly();
  }

  /** @param {number} row */
  jumpTo(row) {
    this.#active = this.#clamp(row);
    this.#scrollTo(this.#active * ROW_HEIGHT);
    this.element.focus();
  }

  /** The page's next refresh reports any failure. */
  #loadQuietly() {
    this.load().catch(() => {});
  }

  async #fetchUntilCovered() {
    for (;;) {
      const filter = this.#filter;
      const { first, count } = this.#inSight();
      const offset = Math.max(0, first - MARGIN);
      const slice = await api.workloads(filter, offset, first - offset + count + MARGIN);
      if (filter !== this.#filter) continue;
      this.#accept(slice);
      this.#listener.loaded(slice.total);
      this.#draw();
      if (this.#isCovered()) return;
    }
  }

  /**
   * The keyboard stays on its job as the line moves.
   * @param {Slice} slice
   */
  #accept(slice) {
    const active = this.#slice?.items[this.#active - this.#slice.offset];
    const index = slice.items.findIndex((item) => active && keyOf(item) === keyOf(active));
    if (index >= 0 && !this.#isOutdated) this.#active = slice.offset + index;
    this.#slice = slice;
    this.#isOutdated = false;
  }

  #follow() {
    this.#draw();
    if (!this.#isCovered()) this.#loadQuietly();
  }

  #isCovered() {
    if (!this.#slice || !this.element.isConnected) return true;
    const { offset, items, total } = this.#slice;
    const { first, count } = this.#inSight();
    const from = Math.max(0, first - MARGIN / 2);
    const to = Math.min(total, first + count + MARGIN / 2);
    return total === 0 || (offset <= from && to <= offset + items.length);
  }

  #inSight() {
    const first = this.#goal ?? Math.floor(this.#top() / ROW_HEIGHT);
    return { first, count: Math.ceil(innerHeight / ROW_HEIGHT) };
  }

  /** How far the list is scrolled, in the pixels of a list of full height. */
  #top() {
    return Math.max(0, Math.round(this.#scroller.scrollTop * this.#scale()));
  }

  #scale() {
    const height = (this.#slice?.total ?? 0) * ROW_HEIGHT;
    const visible = this.#scroller.clientHeight;
    return height > MAX_HEIGHT ? (height - visible) / (MAX_HEIGHT - visible) : 1;
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.#scroller.scrollTop = Math.ceil(top / this.#scale());
    this.#follow();
  }

  /** @param {number} row */
  #clamp(row) {
    return Math.max(0, Math.min(row, (this.#slice?.total ?? 0) - 1));
  }

  #draw() {
    if (!this.#slice || !this.element.isConnected) return;
    const { offset, items, total, now } = this.#slice;
    this.#spacer.style.height = `${Math.min(total * ROW_HEIGHT, MAX_HEIGHT)}px`;
    if (this.#goal !== undefined) {
      this.#scroller.scrollTop = Math.ceil((this.#goal * ROW_HEIGHT) / this.#scale());
      this.#goal = undefined;
    }
    const shift = this.#scale() > 1 ? this.#scroller.scrollTop - this.#top() : 0;
    const { first, count } = this.#inSight();
    const end = Math.min(total, first + count + OVERSCAN);
    // While it only scrolls, a row that is drawn stays right.
    const drawnFrom = [this.#slice, this.#active, shift];
    const isSame = drawnFrom.every((value, at) => value === this.#drawnFrom[at]);
    this.#drawnFrom = drawnFrom;
    const rows = [];
    for (let index = Math.max(0, first - OVERSCAN); index < end; index++) {
      const workload = items[index - offset];
      const drawn = isSame && workload && document.getElementById(`row-${index}`);
      if (drawn) {
        rows.push(drawn);
        continue;
      }
      const attributes = {
        role: "row",
        id: `row-${index}`,
        style: place(index, shift),
        "aria-rowindex": index + 2,
        "aria-selected": index === this.#active,
        "data-key": workload && keyOf(workload),
      };
      const content = workload && cells(workload, now, !this.#filter.clusterQueue);
      rows.push(h(workload ? "div.row" : "div.row.blank", attributes, content));
    }
    this.#rows.classList.toggle("sliding", shift === 0);
    this.element.setAttribute("aria-rowcount", String(total + 1));
    this.element.setAttribute("aria-activedescendant", `row-${this.#active}`);
    patch(this.#rows, rows);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Enter" && !this.#isOutdated) {
      this.#rows.querySelector("[aria-selected]")?.querySelector("a")?.click();
      return;
    }
    const visible = this.#scroller.clientHeight;
    const page = Math.floor(visible / ROW_HEIGHT);
    /** @type {Record<string, number>} */
    const steps = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const step = steps[event.key];
    if (!step) return;
    event.preventDefault();

    const { first } = this.#inSight();
    const isInSight = first <= this.#active && this.#active <= first + page + 1;
    this.#active = this.#clamp((isInSight ? this.#active : first - 1) + step);
    const top = this.#active * ROW_HEIGHT;
    this.#scrollTo(Math.max(Math.min(this.#top(), top), top + ROW_HEIGHT - visible));
  }
}

/**
 * @param {number} index
 * @param {number} shift
 */
function place(index, shift) {
  return `top: ${index * ROW_HEIGHT + shift}px; height: ${ROW_HEIGHT}px`;
}

/** @param {string} name */
function heading(name) {
  const title = name === "Position" && "How many jobs are ahead in the ClusterQueue";
  return h("span", { role: "columnheader", title }, name);
}

/**
 * @param {Workload} workload
 * @param {number} now
 * @param {boolean} namesClusterQueue
 */
function cells(workload, now, namesClusterQueue) {
  const { metadata, status } = workload;
  const feeds = namesClusterQueue && status.clusterQueueName && ` → ${status.clusterQueueName}`;
  const name = named(metadata.name, [`${metadata.namespace} · ${status.localQueueName}`, feeds]);
  const title = format.sentence(status.message);
  /** @type {Child[]} */
  const contents = [
    position(workload),
    h("a", { href: jobHref(workload), tabindex: -1, title }, name),
    reasonPill(status.reason),
    format.size(status.requests),
    format.number(status.priority),
    format.age(metadata.creationTimestamp, now),
    status.forecast ? format.wait(status.forecast.medianStart, now) : h("span.quiet", {}, "–"),
  ];
  return contents.map((content) => h("span", { role: "gridcell" }, content));
}
