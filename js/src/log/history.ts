import { type Lifetime, type Message, type Place, tell } from "../model";
import { type LogModel, type Reply, type Row, toRow } from "./rows";

const PAGE = 250;
const MOST_HELD = 20 * PAGE;

/** One search of the whole log as it was at some moment. Its rows stay in the kernel until needed. */
export interface Found {
  search: number;
  count: number;
  /** Lines from this id on came after the search. */
  nextId: number;
  position: number | null;
  rows: Map<number, Row>;
}

/** Asks the kernel about the whole log, one question at a time, as a busy kernel queues them all. */
export class History {
  found: Found | null = null;
  error = "";
  /** When the question now waiting for its answer was asked. */
  askedAt: number | null = null;
  private searches = 0;
  private wanted: number | null = null;

  constructor(
    private readonly model: LogModel,
    private readonly life: Lifetime,
    private readonly onChange: () => void,
  ) {
    life.onMessage(model, (message) => {
      if (message.type !== "batch" && message.view === life.id) this.receive(message);
    });
    life.byeAtEnd(model);
  }

  /** Forget the result, and any answer that is on its way. */
  clear(): void {
    [this.found, this.wanted, this.error] = [null, null, ""];
  }

  search(filter: object, place: Place | null): void {
    if (this.askedAt !== null || this.error) return;
    this.wanted = ++this.searches;
    this.ask({ type: "search", search: this.wanted, filter, place });
  }

  /** Fetch the page around a row that is not here. */
  fetch(index: number): void {
    if (this.askedAt !== null || !this.found) return;
    const start = Math.max(0, index - PAGE / 2);
    this.ask({ type: "page", search: this.found.search, start, stop: start + PAGE });
  }

  private ask(question: Message): void {
    this.askedAt = Date.now();
    tell(this.model, { ...question, view: this.life.id });
  }

  private receive(reply: Reply): void {
    this.askedAt = null;
    if (reply.type === "found" && reply.search === this.wanted) {
      const { search, count, next_id, position, last_rows } = reply;
      const first = count - last_rows.length;
      const rows = new Map(last_rows.map((row, index) => [first + index, toRow(row)]));
      this.found = { search, count, nextId: next_id, position, rows };
    } else if (reply.type === "refused" && reply.search === this.wanted) {
      this.error = reply.why;
    } else if (reply.type === "page" && reply.search === this.found?.search) {
      const { rows } = this.found;
      if (rows.size > MOST_HELD) rows.clear();
      for (const [index, row] of reply.rows.entries()) rows.set(reply.start + index, toRow(row));
    } else if (reply.type === "expired") {
      this.clear();
    }
    this.onChange();
  }
}
