import { h } from "../dom";
import type { Lifetime } from "../model";
import type { Results } from "./results";
import type { Row } from "./rows";

const ROW_HEIGHT = 20;
const SPARE_ROWS = 12;
// Browsers cap an element's height. Past this, a pixel of scrolling moves more than a pixel of rows.
const MAX_HEIGHT = 8_000_000;

/** A scrolling list that has elements only for the rows on screen, and follows its end until scrolled. */
export class VirtualList {
  following = true;
  private readonly window = h("div", "tw-rows");
  private readonly spacer = h("div", "tw-spacer", {}, this.window);
  readonly element = h(
    "div",
    "tw-lines",
    { tabindex: "0", role: "log", "aria-live": "off", "aria-label": "Log" },
    this.spacer,
  );
  private drawn = new Map<string, HTMLElement>();
  /** The row at the top of the screen, with a fraction. */
  private top = 0;
  private topRow: Row | undefined;
  private length = 0;
  private scrolledTo = 0;
  private wasComplete = true;

  constructor(
    private readonly results: Results,
    life: Lifetime,
    private readonly look: { key: (row: Row) => string; draw: (row: Row | undefined) => HTMLElement },
    onMove: () => void,
  ) {
    this.element.addEventListener("scroll", () => this.noticeScroll() && onMove());
    // A notebook detaches cells that are out of sight, which resets their scrolling.
    const resizes = new ResizeObserver(() => {
      this.scrolledTo = this.element.scrollTop;
      onMove();
    });
    resizes.observe(this.element);
    life.atEnd(() => resizes.disconnect());
  }

  /** Whether the user has scrolled since the list was last drawn. */
  noticeScroll(): boolean {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (clientHeight === 0 || Math.abs(scrollTop - this.scrolledTo) < 1) return false;
    const range = scrollHeight - clientHeight;
    this.following = scrollTop >= range - 2;
    this.top = (scrollTop / Math.max(1, range)) * this.lastTop();
    this.topRow = this.results.slice(Math.floor(this.top), Math.floor(this.top) + 1)[0];
    this.scrolledTo = scrollTop;
    return true;
  }

  centre(index: number): void {
    this.following = false;
    this.top = Math.max(0, index - Math.floor(this.visible() / 2));
    [this.topRow, this.wasComplete] = [undefined, this.results.complete];
  }

  draw(): void {
    this.keepPlace();
    const { element, length } = this;
    this.spacer.style.height = `${Math.min(MAX_HEIGHT, length * ROW_HEIGHT)}px`;
    const first = Math.max(0, Math.floor(this.top) - SPARE_ROWS);
    const rows = this.results.slice(
      first,
      Math.min(length, Math.ceil(this.top + this.visible()) + SPARE_ROWS),
    );
    this.topRow = rows[Math.floor(this.top) - first];
    this.place(rows, first);

    const position = (this.top / (this.lastTop() || 1)) * (element.scrollHeight - element.clientHeight);
    // Setting it needlessly would cut a smooth scroll short.
    if (Math.abs(element.scrollTop - position) >= 1) element.scrollTop = position;
    this.scrolledTo = element.scrollTop;
    this.window.style.top = `${Math.round(this.scrolledTo - (this.top - first) * ROW_HEIGHT)}px`;
  }

  /** Keep the same line at the top while lines come and go above it. */
  private keepPlace(): void {
    const { results, topRow } = this;
    const index = topRow && !this.following ? results.indexOf((row) => row.id === topRow.id) : null;
    if (index !== null) this.top = index + (this.top % 1);
    else if (results.complete !== this.wasComplete) this.top += results.length - this.length;
    [this.length, this.wasComplete] = [results.length, results.complete];
    this.top = this.following ? this.lastTop() : Math.max(0, Math.min(this.top, this.lastTop()));
  }

  /** Rows that stay keep their elements, so that a selection in them survives. */
  private place(rows: (Row | undefined)[], first: number): void {
    const before = this.drawn;
    this.drawn = new Map();
    for (const [offset, row] of rows.entries()) {
      const key = row ? this.look.key(row) : `missing ${first + offset}`;
      this.drawn.set(key, before.get(key) ?? this.look.draw(row));
    }
    for (const [key, line] of before) if (!this.drawn.has(key)) line.remove();
    for (const [offset, line] of [...this.drawn.values()].entries()) {
      const there = this.window.children[offset] ?? null;
      if (there !== line) this.window.insertBefore(line, there);
    }
  }

  private visible(): number {
    return this.element.clientHeight / ROW_HEIGHT;
  }

  private lastTop(): number {
    return Math.max(0, this.length - this.visible());
  }
}
