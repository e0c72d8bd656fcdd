import { button, type Child, h, siteStyle, span } from "../dom";
import { clock, dateAndClock } from "../wording";
import type { Names, Row } from "./rows";
import type { Marks } from "./text_search";

const LEVELS: Record<number, string> = { 10: "DEBUG", 30: "WARN", 40: "ERROR", 50: "FATAL" };

/** `open` shows the line in its context, where there is more of that than is on screen. */
export function drawLine(
  row: Row,
  marks: Marks,
  names: Names,
  headers: boolean,
  open: (() => void) | null,
): HTMLElement {
  const site = names.logs[row.log] ?? "";
  const origin = [
    row.time !== null && dateAndClock(row.time),
    row.logger,
    row.line > 0 && `${names.files[row.file]}, line ${row.line}`,
  ];
  return h(
    "div",
    "tw-line",
    {
      ...siteStyle(names.colors[site]),
      "data-level": String(row.traceback ? Math.max(row.level, 40) : row.level),
    },
    open && button("tw-link tw-context", "", open, "Show in context"),
    h(
      "span",
      "tw-time",
      { title: origin.filter(Boolean).join("\n") },
      row.head && row.time !== null && clock(row.time),
      " ",
    ),
    h("span", "tw-site", { title: site }, site, " "),
    span("tw-level", row.head && LEVELS[row.level], " "),
    span(
      "tw-text",
      ...marked(row.text, headers ? 0 : row.header, marks),
      row.cut && span("tw-dim", " … job.logs() has the rest of this line"),
    ),
  );
}

/**
 * The message with its matches marked. The header shows only if it alone is why the line is here, and then
 * from the first match's word on, as NVFlare's bracket can be wider than the panel.
 */
function marked(text: string, header: number, marks: Marks): Child[] {
  const [first] = marks;
  const inHeaderOnly = first && marks.every(([start, end]) => start < header && end > start);
  let done = inHeaderOnly ? text.slice(0, first[0]).lastIndexOf(" ") + 1 : header;
  const parts: Child[] = inHeaderOnly && done > 0 ? [span("tw-dim", "…")] : [];
  for (const [start, end] of marks) {
    if (start < done || end === start) continue;
    parts.push(text.slice(done, start), h("mark", "", {}, text.slice(start, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}
