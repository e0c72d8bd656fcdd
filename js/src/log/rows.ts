// The traits and messages of `LogView` in `panels/log_view.py`. Times are epoch milliseconds.
import type { Model } from "../model";

export type SentRow = [
  id: number,
  log: number,
  order: number,
  time: number | null,
  level: number,
  head: boolean,
  file: number,
  line: number,
  unfinished: boolean,
  header: number,
  cut: boolean,
  text: string,
];

export interface Row {
  id: number;
  log: number;
  order: number;
  time: number | null;
  level: number;
  /** Whether the line has a time of its own, as a row of a traceback has not. */
  head: boolean;
  file: number;
  /** 0 in a preview, whose lines have not been counted. */
  line: number;
  unfinished: boolean;
  /** How many characters come before the message. */
  header: number;
  cut: boolean;
  text: string;
}

export function toRow([
  id,
  log,
  order,
  time,
  level,
  head,
  file,
  line,
  unfinished,
  header,
  cut,
  text,
]: SentRow): Row {
  return { id, log, order, time, level, head, file, line, unfinished, header, cut, text };
}

export function inMergedOrder(a: Row, b: Row): number {
  return a.order - b.order || a.log - b.log || a.id - b.id;
}

export interface Choice {
  sites: string[];
  level: number;
  grep: string;
  regex: boolean;
  case_sensitive: boolean;
  /** Only lines of the last so many milliseconds, since a fixed time, and the last so many lines. */
  last: number | null;
  since: number | null;
  tail: number | null;
}

export interface Names {
  logs: Record<number, string>;
  files: Record<number, string>;
  colors: Record<string, string>;
  silent: Record<string, string>;
  clocks: string;
}

interface Traits {
  _start: Choice;
  _names: Names;
  _state: { batch: number; count: number; preview: boolean; why_empty: string; now: number | null };
  _tail: { batch: number; epoch: number; rows: SentRow[]; room: number; whole: boolean };
}

export interface Batch {
  type: "batch";
  batch: number;
  rows: SentRow[];
  withdrawn: number[];
}

export type Reply = { view: string; search: number } & (
  | { type: "found"; count: number; next_id: number; position: number | null; last_rows: SentRow[] }
  | { type: "page"; start: number; rows: SentRow[] }
  | { type: "refused"; why: string }
  | { type: "expired" }
);

export type LogModel = Model<Traits, Batch | Reply>;
