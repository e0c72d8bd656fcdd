import { button, type Child, dot, fill, h, setPressed, setText, span, whenChanged } from "./dom";
import type { Lifetime } from "./model";
import { whole } from "./wording";

const MOST_LISTED = 200;
const MOST_CHIPS = 6;

/** A button that opens a small sheet, which closes on Escape or a click elsewhere. */
export function popover(
  life: Lifetime,
  label: Child,
  sheet: HTMLElement,
  title?: string,
): HTMLDetailsElement {
  const summary = h("summary", "tw-control", { title, "aria-label": title }, label);
  const details = h("details", "tw-popover", {}, summary, sheet);
  sheet.classList.add("tw-sheet");
  details.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    details.open = false;
    summary.focus();
  });
  const closeIfOutside = (event: Event) => {
    if (!event.composedPath().includes(details)) details.open = false;
  };
  document.addEventListener("pointerdown", closeIfOutside, { signal: life.signal });
  return details;
}

export interface Choices {
  label: string;
  names: string[];
  picked: string[];
  colors?: Record<string, string>;
  most?: number;
}

/** A searchable list of checkboxes. */
export class Picker {
  readonly element: HTMLDetailsElement;
  private readonly label = span("");
  private readonly search = h("input", "tw-control", {
    type: "search",
    placeholder: "Find…",
    "aria-label": "Find",
  });
  private readonly list = h("div", "tw-options");
  private readonly ifChanged = whenChanged();
  private choices: Choices = { label: "", names: [], picked: [] };

  constructor(
    life: Lifetime,
    private readonly toggle: (name: string) => void,
  ) {
    this.element = popover(life, this.label, h("div", "", {}, this.search, this.list));
    this.element.classList.add("tw-picker");
    this.search.addEventListener("input", () => this.show(this.choices));
  }

  show(choices: Choices): void {
    this.choices = choices;
    setText(this.label, choices.label);
    const wanted = this.search.value.toLowerCase();
    const found = choices.names.filter((name) => name.toLowerCase().includes(wanted));
    const listed = found.slice(0, MOST_LISTED);
    this.ifChanged([listed, found.length], () => {
      const more = found.length - listed.length;
      fill(
        this.list,
        ...listed.map((name) => this.option(name, choices.colors?.[name])),
        more > 0 && span("tw-dim", `${whole(more)} more: type to find them`),
        found.length === 0 && span("tw-dim", "Nothing by that name"),
      );
    });
    const picked = new Set(choices.picked);
    for (const box of this.list.querySelectorAll("input")) {
      box.checked = picked.has(box.value);
      box.disabled = !box.checked && picked.size >= (choices.most ?? Infinity);
      box.title = box.disabled ? `At most ${choices.most} at a time` : "";
    }
  }

  private option(name: string, color: string | undefined): HTMLElement {
    const box = h("input", "", { type: "checkbox", value: name });
    box.addEventListener("change", () => this.toggle(name));
    return h("label", "", {}, box, color && dot(color), name);
  }
}

/** A chip for each site, or a picker where there are too many for that. */
export class SiteChooser {
  readonly element = span("tw-site-chooser");
  private readonly picker: Picker;
  private readonly ifChanged = whenChanged();

  constructor(
    life: Lifetime,
    private readonly toggle: (site: string) => void,
  ) {
    this.picker = new Picker(life, toggle);
  }

  show(choices: Choices): void {
    const { names, picked, colors } = choices;
    const asChips = names.length <= MOST_CHIPS;
    this.ifChanged(asChips && names, () => {
      const chips = names.map((site) => {
        const chip = button("tw-control tw-chip", span("", dot(colors?.[site]), site), () =>
          this.toggle(site),
        );
        chip.value = site;
        return chip;
      });
      fill(this.element, ...(asChips ? chips : [this.picker.element]));
    });
    if (!asChips) this.picker.show(choices);
    for (const chip of this.element.querySelectorAll("button")) setPressed(chip, picked.includes(chip.value));
  }
}

export function toggled(names: string[], name: string): string[] {
  return names.includes(name) ? names.filter((other) => other !== name) : [...names, name];
}
