// The "Resources" tab. Twin of `panels/usage_view.py`.

import type { Model } from "./connection";
import { fill, h, select, setText, span, whenChanged } from "./dom";
import { hear } from "./events";
import type { Lifetime } from "./lifetime";
import { Figure } from "./usage/figure";
import type { Trace, Usage, Window } from "./usage/state";
import { fillTable } from "./usage/table";
import { clock, duration } from "./wording";

interface State {
  usage: Usage | null;
}

const WINDOWS = [60, 300, 3600, 86400];
const FIGURES: Record<string, string[]> = {
  CPU: ["cpu"],
  Memory: ["memory", "file_cache"],
  "GPU load": ["gpu"],
  "GPU memory": ["gpu_memory"],
  "NPU load": ["npu"],
  "NPU memory": ["npu_memory"],
  "Disk write": ["disk_write", "disk_read"],
  "Disk used": ["disk"],
  "Network in": ["network_in", "network_out"],
};
const ORIGINS: Record<string, string> = {
  "the run's processes":
    "From the run's processes, while they are watched. Disk used is the whole drive's, and their network traffic cannot be told apart.",
  MLflow: "From MLflow's system metrics, which are of the whole machine.",
  "Azure Monitor":
    "From Azure Monitor, which has a figure for each minute of the whole node, and does not tell file cache apart.",
};

function originOf({ origin, every }: Trace): string {
  return (
    ORIGINS[origin] ??
    `From ${origin}${every === 60_000 ? ", which has one figure for each minute, so a shorter peak does not show" : ""}.`
  );
}

export class UsageView {
  private readonly title = span("tw-grow");
  private readonly window = select(
    "Window",
    [
      ["", "All the time"],
      ...WINDOWS.map((seconds): [string, string] => [`${1000 * seconds}`, `Last ${duration(seconds)}`]),
    ],
    () => this.show(),
  );
  private readonly table = h("table");
  private readonly grid = h("div", "tw-usage-figures");
  private readonly foot = span("");
  private readonly figures = new Map<string, Figure>();
  private readonly ifFiguresChanged = whenChanged();
  private visible = false;

  constructor(
    private readonly model: Model<State>,
    private readonly element: HTMLElement,
    private readonly life: Lifetime,
  ) {
    fill(
      element,
      h("div", "tw-bar", {}, this.title, this.window),
      h("div", "tw-table", { role: "region", "aria-label": "Mean and peak", tabindex: "0" }, this.table),
      this.grid,
      h("div", "tw-foot", {}, this.foot),
    );
    model.onChange(
      ["usage"],
      life.paced(() => this.show()),
    );
    hear(element, life, "tab-chosen", (tab: string) => {
      this.visible = tab === "usage";
      this.show();
    });
  }

  private show(): void {
    const usage = this.model.get("usage");
    if (!this.visible || !usage) return;
    const { windows, gaps, colors } = usage;
    const chosen = windows.find(({ length }) => length === Number(this.window.value)) ?? windows[0];
    const { traces } = chosen;
    const [from, to] = chosen.span;
    const measured = Object.keys(colors).length > 0;
    const over = `over ${duration((to - from) / 1000)}, up to ${clock(to)}`;
    const nothing = measured ? `Nothing was measured ${over}.` : gaps.join(" ") || usage.why_empty;
    setText(this.title, traces.length > 0 ? `Mean / peak ${over}` : nothing);
    this.element.toggleAttribute("data-empty", traces.length === 0);
    this.window.hidden = !measured;
    fillTable(this.table, traces, colors);
    this.showFigures(chosen, colors);
    const origins = [...new Set(traces.map(originOf))];
    setText(this.foot, [...gaps, "Lines are means, and bands reach up to peaks.", ...origins].join(" "));
  }

  private showFigures(chosen: Window, colors: Usage["colors"]): void {
    const shown = new Map<Figure, Trace[]>();
    for (const [name, resources] of Object.entries(FIGURES)) {
      for (const trace of chosen.traces.filter(({ resource }) => resources.includes(resource))) {
        const key = `${name} ${trace.unit}`;
        const figure = this.figures.get(key) ?? new Figure(this.life, name, resources);
        this.figures.set(key, figure);
        shown.set(figure, [...(shown.get(figure) ?? []), trace]);
      }
    }
    const keys = [...this.figures].filter(([, figure]) => shown.has(figure)).map(([key]) => key);
    this.ifFiguresChanged(keys, () => fill(this.grid, ...[...shown.keys()].map((figure) => figure.element)));
    for (const [figure, traces] of shown) figure.show(traces, chosen.span, colors);
  }
}
