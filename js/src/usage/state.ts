import { size } from "../wording";

/** Times are epoch milliseconds. */
export type Point = [time: number, mean: number, peak: number];

/** One resource of one site in the chosen window. `every` is how long its latest sample stands for. */
export interface Trace {
  site: string;
  resource: string;
  device: string;
  unit: string;
  origin: string;
  limit: number | null;
  mean: number;
  peak: number;
  every: number;
  /** A null breaks the line. There are none for a line that its figure has no room for. */
  points: (Point | null)[] | null;
}

/** The last so many milliseconds, or all the time. */
export interface Window {
  length: number | null;
  span: [number, number];
  traces: Trace[];
}

export interface Usage {
  /** The first is of all the time, and stands for any window that would be longer than the run. */
  windows: [Window, ...Window[]];
  colors: Record<string, string>;
  why_empty: string;
  gaps: string[];
}

export const NAMES: Record<string, string> = {
  cpu: "CPU",
  memory: "Memory",
  file_cache: "File cache",
  gpu: "GPU load",
  gpu_memory: "GPU memory",
  npu: "NPU load",
  npu_memory: "NPU memory",
  disk: "Disk used",
  disk_read: "Disk read",
  disk_write: "Disk write",
  network_in: "Network in",
  network_out: "Network out",
};

export function amount(number: number, unit: string): string {
  if (!unit) return String(Number(number.toFixed(1)));
  if (unit.startsWith("%")) return `${number < 9.95 && number > 0 ? number.toFixed(1) : Math.round(number)}%`;
  const bytes = number < 1024 ? `${Math.round(number)} B` : size(number).replace(/(\d{3})\.\d/, "$1");
  return unit === "bytes" ? bytes : `${bytes}/s`;
}

export function nameOf({ site, device, resource }: Trace): string {
  const kind = resource.match(/^[gn]pu/)?.[0].toUpperCase() ?? "node";
  return device ? `${site}, ${kind} ${device}` : site;
}
