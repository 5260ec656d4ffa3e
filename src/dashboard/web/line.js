// A list of any length. Only the rows in sight exist, and they all come from one request, so no job
// is shown twice or left out while the queue moves.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { sentence } from "./format.js";
import { keyOf } from "./parts.js";
import { pill } from "./reasons.js";
import { COLUMNS, cells, namer } from "./rows.js";

/** @import { Filter, Job, Place, Slice } from "./types.js" */

/** Rows fetched on each side of those in sight. */
const MARGIN = 60;
/** Rows drawn on each side of those in sight. */
const OVERSCAN = 10;
/** Browsers limit an element's height. Past this, a pixel of scrolling moves the rows further. */
const MAX_HEIGHT = 8_000_000;
/** An earlier filter's rows stay this long, so that typing does not flicker. */
const LINGER_MS = 200;

/**
 * @typedef {object} Listener
 * @property {(slice: Slice | undefined) => void} loaded Also called when the rows are taken away.
 * @property {(row: number) => void} scrolled
 */

export class Line {
  #heading = h("div.row.heading", { role: "row" });
  #rows = h("div.rows", { role: "rowgroup" });
  element = h("div.line", { role: "grid", tabindex: 0, "aria-label": "Jobs" });
  /** The selected job's cause, which its row may have no room for. */
  selection = h("p.selection");

  /** @type {Slice | undefined} */
  #slice;
  /** @type {Promise<void> | undefined} */
  #loading;
  /** The row that the keyboard is on. */
  #active = -1;
  /** A job that has left the slice, and keeps its row while the user is on it. @type {Job | undefined} */
  #departed;
  /** Room around the rows, in pixels, so that one can stay still near an end of the list. */
  #padding = { above: 0, below: 0 };
  /** Whether the rows are still those of an earlier filter. */
  #isOutdated = false;
  /** Where to scroll once the rows are known. @type {number | Place | undefined} */
  #goal;
  /** Whether the goal's row is to be selected too. */
  #selectsGoal = false;
  /** The style sheet has the last word. */
  #rowHeight = 52;
  /** @type {unknown[]} */
  #drawnFrom = [];
  #filter;
  #columns;
  #listener;

  /**
   * @param {Filter} filter
   * @param {number | Place} goal The first row to show.
   * @param {Listener} listener
   */
  constructor(filter, goal, listener) {
    this.#filter = filter;
    this.#goal = goal;
    this.#listener = listener;
    const isRunning = filter.show === "running";
    this.#columns = Object.entries(isRunning ? COLUMNS.running : COLUMNS.waiting);
    this.element.classList.toggle("running", isRunning);
    this.element.append(this.#heading, this.#rows);
    patch(this.#heading, this.#columns.map(heading));
    this.#clear();
    this.element.addEventListener("scroll", () => {
      this.#follow();
      listener.scrolled(this.firstRow());
    });
    this.element.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#follow()).observe(this.element);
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
    this.#selectsGoal = false;
    this.#active = -1;
    this.#isOutdated = true;
    setTimeout(() => this.#isOutdated && this.#clear(), LINGER_MS);
    this.#loadQuietly();
  }

  /** @param {number | Place} goal */
  jumpTo(goal) {
    this.#goal = goal;
    this.#selectsGoal = true;
    this.element.focus();
    if (typeof goal === "number" && this.#slice && !this.#isOutdated) this.#follow();
    else this.#loadQuietly();
  }

  firstRow() {
    if (typeof this.#goal === "number") return this.#goal;
    return Math.max(0, Math.floor(this.#top() / this.#rowHeight));
  }

  /** That of the first job in sight, unless the list is at its top. */
  place() {
    const job = this.firstRow() > 0 && this.#at(this.firstRow());
    return job ? api.placeOf(job) : undefined;
  }

  /** The page's next refresh reports any failure. */
  #loadQuietly() {
    this.load().catch(() => {});
  }

  async #fetchUntilCovered() {
    for (;;) {
      const [filter, goal] = [this.#filter, this.#goal];
      const isCurrent = () => filter === this.#filter && goal === this.#goal;
      const first = typeof goal === "object" ? await api.rowAt(filter, goal) : this.firstRow();
      const offset = Math.max(0, first - MARGIN);
      const slice = await api.jobs(filter, offset, first - offset + this.#capacity() + MARGIN);
      if (!isCurrent()) continue;
      if (goal !== undefined) this.#goal = first;
      this.#accept(slice);
      this.#listener.loaded(slice);
      if (this.#isCovered()) return;
    }
  }

  /**
   * The selection stays on its job, and the job that the user is on stays where it is on screen.
   * @param {Slice} slice
   */
  #accept(slice) {
    // The answer may be for a place that has since been scrolled away from.
    const end = slice.offset + slice.items.length;
    const isAnswered = (/** @type {number} */ row) =>
      !this.#isOutdated && row >= slice.offset && (row < end || end === slice.total);
    const selected = isAnswered(this.#active) ? this.#at(this.#active) : undefined;
    const [row, top] = [this.#heldRow(), this.#top()];
    const held = isAnswered(row) ? this.#at(row) : undefined;
    this.#slice = slice;
    this.#isOutdated = false;
    this.#departed = held && this.#rowOf(held) < 0 ? held : undefined;
    if (this.#departed) {
      const items = slice.items.toSpliced(row - slice.offset, 0, this.#departed);
      this.#slice = { ...slice, items, total: slice.total + 1 };
    }
    if (selected) this.#active = this.#rowOf(selected);

    const moved = held ? this.#rowOf(held) - row : 0;
    const wanted = top + moved * this.#rowHeight;
    const overhang = wanted + this.#visible() - this.#slice.total * this.#rowHeight;
    const hadRoom = this.#padding.above > 0;
    this.#padding = held
      ? { above: Math.max(0, -wanted), below: Math.max(0, overhang) }
      : { above: 0, below: 0 };
    this.#rows.classList.toggle("sliding", !held && this.#scale() === 1);
    // Setting the same place again would stop a scroll that is under way.
    this.#draw(moved !== 0 || hadRoom ? wanted : undefined);
  }

  /** The row under the pointer or else, if it is in sight, the selected one. */
  #heldRow() {
    if (this.#goal !== undefined) return -1;
    const hovered = this.#rows.querySelector("[data-key]:hover");
    if (hovered) return Number(hovered.ariaRowIndex) - 2;
    return this.#isInSight(this.#active) ? this.#active : -1;
  }

  /** @param {number} row */
  #at(row) {
    return this.#slice?.items[row - this.#slice.offset];
  }

  /** @param {Job} job */
  #rowOf(job) {
    const { items = [], offset = 0 } = this.#slice ?? {};
    const index = items.findIndex((item) => keyOf(item) === keyOf(job));
    return index < 0 ? -1 : offset + index;
  }

  /** @param {number} [top] */
  #follow(top) {
    this.#draw(top);
    if (!this.#isCovered()) this.#loadQuietly();
  }

  #isCovered() {
    if (!this.#slice || !this.element.checkVisibility()) return true;
    const { offset, items, total } = this.#slice;
    const from = Math.max(0, this.firstRow() - MARGIN / 2);
    const to = Math.min(total, this.firstRow() + this.#capacity() + MARGIN / 2);
    return total === 0 || (offset <= from && to <= offset + items.length);
  }

  /** @param {number} row */
  #isInSight(row) {
    const top = row * this.#rowHeight - this.#top();
    return row >= 0 && -this.#rowHeight < top && top < this.#visible();
  }

  /** The most rows that can be in sight. */
  #capacity() {
    return Math.ceil(innerHeight / this.#rowHeight);
  }

  #visible() {
    return this.element.clientHeight - this.#heading.offsetHeight;
  }

  /** How far the first row is above the top of the view, in the pixels of a list of full height. */
  #top() {
    return Math.max(0, Math.round(this.element.scrollTop * this.#scale())) - this.#padding.above;
  }

  #height() {
    const { above, below } = this.#padding;
    return above + (this.#slice?.total ?? 0) * this.#rowHeight + below;
  }

  #scale() {
    const [height, visible] = [this.#height(), this.#visible()];
    return height > MAX_HEIGHT ? (height - visible) / (MAX_HEIGHT - visible) : 1;
  }

  /** @param {number} row */
  #clamp(row) {
    return Math.min(Math.max(row, 0), (this.#slice?.total ?? 0) - 1);
  }

  #clear() {
    this.#slice = undefined;
    this.#padding = { above: 0, below: 0 };
    this.#rows.style.height = "100%";
    const blank = (/** @type {number} */ row) =>
      h("div.row.blank", { "aria-hidden": true, style: `top: calc(${row} * var(--row))` });
    patch(this.#rows, [...Array(OVERSCAN).keys()].map(blank));
    patch(this.selection);
    this.element.ariaBusy = "true";
    this.element.removeAttribute("aria-activedescendant");
    this.#listener.loaded(undefined);
  }

  /** @param {number} [top] Where to scroll first. */
  #draw(top) {
    if (!this.#slice || this.#isOutdated || !this.element.checkVisibility()) return;
    const rowHeight = Number.parseFloat(getComputedStyle(this.element).getPropertyValue("--row"));
    if (rowHeight !== this.#rowHeight) this.#goal ??= this.firstRow();
    this.#rowHeight = rowHeight;
    if (typeof this.#goal === "number") {
      if (this.#selectsGoal) this.#active = this.#clamp(this.#goal);
      top = this.#clamp(this.#goal) * rowHeight;
      this.#goal = undefined;
      this.#selectsGoal = false;
    }
    // It takes room from the rows, so it comes before any scrolling.
    const selected = this.#at(this.#active);
    const isKnown = selected && selected !== this.#departed;
    patch(this.selection, this.#active >= 0 && (isKnown ? sentence(selected.status.message) : "…"));
    this.#rows.style.height = `${Math.min(this.#height(), MAX_HEIGHT)}px`;
    if (top !== undefined) {
      this.element.scrollTop = Math.ceil((top + this.#padding.above) / this.#scale());
    }
    this.#drawRows(this.#slice);

    this.element.ariaBusy = null;
    this.element.ariaRowCount = String(this.#slice.total + 1);
    const id = this.#rows.querySelector("[aria-selected]")?.id;
    if (id) this.element.setAttribute("aria-activedescendant", id);
    else this.element.removeAttribute("aria-activedescendant");
  }

  /** @param {Slice} slice */
  #drawRows(slice) {
    const shift = this.#scale() > 1 ? this.element.scrollTop - this.#top() : this.#padding.above;
    // While it only scrolls, a row that is drawn stays right.
    const drawnFrom = [slice, this.#active, this.#rowHeight, shift];
    const isSame = drawnFrom.every((value, at) => value === this.#drawnFrom[at]);
    this.#drawnFrom = drawnFrom;
    const name = namer(slice.items.map(({ metadata }) => metadata));
    const options = { isTabStop: false, namesClusterQueue: !this.#filter.clusterQueue };

    const draw = (/** @type {number} */ row) => {
      const style = `top: ${row * this.#rowHeight + shift}px`;
      const job = this.#at(row);
      if (!job) return h("div.row.blank", { "aria-hidden": true, style });
      const drawn = isSame && document.getElementById(`row-${row}`);
      if (drawn) return drawn;
      const contents = cells(job, slice.now, name, options);
      if (job === this.#departed) Object.assign(contents, departure());
      const attributes = {
        role: "row",
        id: `row-${row}`,
        style,
        "aria-rowindex": row + 2,
        "aria-selected": row === this.#active,
        "data-key": keyOf(job),
      };
      const cell = (/** @type {[string, string]} */ [column]) =>
        h(`span.${column}`, { role: "gridcell" }, contents[column]);
      return h("div.row", attributes, this.#columns.map(cell));
    };
    const start = Math.max(0, this.firstRow() - OVERSCAN);
    const end = Math.min(slice.total, this.firstRow() + this.#capacity() + OVERSCAN);
    patch(
      this.#rows,
      Array.from({ length: end - start }, (_, index) => draw(start + index)),
    );
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || this.#isOutdated) return;
    if (event.key === "Enter") {
      this.#rows.querySelector("[aria-selected]")?.querySelector("a")?.click();
      return;
    }
    if (event.key === "Escape") {
      this.#active = -1;
      this.#draw();
      return;
    }
    const page = Math.floor(this.#visible() / this.#rowHeight);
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

    const from = this.#isInSight(this.#active) ? this.#active : this.firstRow() - 1;
    this.#active = this.#clamp(from + step);
    this.#draw();
    const top = this.#active * this.#rowHeight;
    const highest = top + this.#rowHeight - this.#visible();
    this.#follow(Math.max(Math.min(this.#top(), top), highest));
  }
}

/** @param {[string, string]} column */
function heading([column, name]) {
  const title = column === "at" && "How many jobs are ahead in the ClusterQueue";
  return h(`span.${column}`, { role: "columnheader", title }, name);
}

/** The cells that are no longer true of a job that has left. */
function departure() {
  return {
    at: undefined,
    why: pill({ label: "No longer here", tone: "grey" }),
    when: undefined,
    cause: "It has started, ended or moved far. Open it to see which.",
  };
}
