import type { Lifetime, Place } from "../model";
import { passes, TextSearch } from "./filter";
import { History } from "./history";
import { type Choice, inMergedOrder, type LogModel, type Row } from "./rows";
import type { Tail } from "./tail";

const MOST_KEPT = 100_000;

/**
 * The lines that pass the filter, as one list.
 *
 * The tail is filtered here, at once. Where it is not the whole log, the kernel is asked too, and
 * once it answers the list is its matches followed by those that have arrived since.
 */
export class Results {
  text: TextSearch;
  readonly history: History;
  /** Whether the tail alone answers the filter. */
  private covered = true;
  private recent: Row[] = [];
  private epoch: number;

  constructor(
    private readonly model: LogModel,
    private readonly tail: Tail,
    public choice: Choice,
    life: Lifetime,
    private readonly onChange: () => void,
  ) {
    this.text = new TextSearch(choice, onChange);
    this.history = new History(model, life, onChange);
    this.epoch = tail.epoch;
    life.atEnd(() => this.text.close());
  }

  get error(): string {
    return this.text.error || this.history.error;
  }

  get filtered(): boolean {
    const { sites, level, grep, last, since } = this.choice;
    return sites.length > 0 || level > 0 || grep !== "" || last !== null || since !== null;
  }

  /** Whether every line of the log has been looked at, and not the tail alone. */
  get complete(): boolean {
    return this.covered || this.history.found !== null;
  }

  get length(): number {
    return this.total - this.skipped;
  }

  choose(choice: Choice): void {
    this.choice = choice;
    this.text.close();
    this.text = new TextSearch(choice, this.onChange);
    this.forget();
  }

  /** `browsing` is whether the user has left the end, and so may want older lines. */
  refresh(browsing: boolean, place: Place | null): void {
    const { tail, choice, history } = this;
    if (tail.epoch !== this.epoch) this.forget();
    this.epoch = tail.epoch;

    const [sites, since] = [this.model.get("_names").logs, this.since()];
    const candidates = tail.rows.filter((row) => passes(row, sites[row.log], choice, since));
    const known = this.text.learn(candidates);
    const matches = candidates.filter((row) => this.text.marks(row));
    const reachesBack = since !== null && (tail.rows[0]?.order ?? Infinity) < since;
    const enough = choice.tail !== null && matches.length >= choice.tail;
    // A line cut for display may match in the part that only the kernel has.
    const doubtful = choice.grep !== "" && candidates.some((row) => row.cut);
    this.covered = (tail.whole || reachesBack || enough) && !doubtful;

    const wanted = !this.covered && !this.text.error && (this.filtered || browsing || place !== null);
    if (!wanted) history.clear();
    const outdated = history.found !== null && tail.lastDropped >= history.found.nextId;
    if (wanted && (history.found === null || outdated)) history.search({ ...choice, since }, place);
    const from = history.found?.nextId ?? 0;
    if (!known) return;
    // Rows that have left the tail stay while someone may be reading them, as a busy kernel cannot resend.
    const oldest = (browsing || history.found) && tail.rows[0];
    const left = oldest ? this.recent.filter((row) => !row.unfinished && inMergedOrder(row, oldest) < 0) : [];
    this.recent = [...left.slice(-MOST_KEPT), ...matches].filter((row) => row.id >= from || row.unfinished);
  }

  /** The rows from `start` on. One that is still in the kernel is undefined, and gets fetched. */
  slice(start: number, stop: number): (Row | undefined)[] {
    const { found } = this.history;
    const older = found?.count ?? 0;
    const indices = Array.from({ length: stop - start }, (_, offset) => this.skipped + start + offset);
    const rows = indices.map((index) =>
      index < older ? found?.rows.get(index) : this.recent[index - older],
    );
    const missing = indices[rows.indexOf(undefined)];
    if (missing !== undefined) this.history.fetch(missing);
    this.text.learn(rows.filter((row) => row !== undefined));
    return rows;
  }

  indexOf(isIt: (row: Row) => boolean): number | null {
    const { found } = this.history;
    const recent = this.recent.findIndex(isIt);
    const index =
      recent >= 0 ? (found?.count ?? 0) + recent : [...(found?.rows ?? [])].find(([, row]) => isIt(row))?.[0];
    return index === undefined || index < this.skipped ? null : index - this.skipped;
  }

  private forget(): void {
    this.history.clear();
    this.recent = [];
  }

  private get total(): number {
    return (this.history.found?.count ?? 0) + this.recent.length;
  }

  private get skipped(): number {
    return Math.max(0, this.total - (this.choice.tail ?? Infinity));
  }

  private since(): number | null {
    const { last, since } = this.choice;
    return last === null ? since : Math.floor((this.model.get("_state").now ?? Date.now()) - last);
  }
}
