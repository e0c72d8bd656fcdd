// Spare a browser's backtracking regex engine the lines, and the places in them, where a pattern cannot fit.

const TOKEN = /\\[pPu]\{[^}]*\}|(?:\\u\w{4})+|\\x..|\\c.|\\.|\[(?:\\.|[^\]\\])*\]|\{[^}]*\}|./gsu;
const [MOST_CLUES, LONGEST_CLUE] = [3, 32];

/** Pieces of a pattern that fit every line it fits. They have no repeats or choices, so none can run away. */
export function cluesOf({ source, flags }: RegExp): RegExp[] {
  const pieces: string[][] = [[]];
  let depth = 0;
  for (const token of source.match(TOKEN) ?? []) {
    if (token === "(") depth += 1;
    if (depth === 0 && token === "|") return [];
    if (/^[?*{]/.test(token)) pieces.at(-1)?.pop();
    if (depth > 0 || /^[?*{+]/.test(token)) pieces.push([]);
    else pieces.at(-1)?.push(token);
    if (token === ")") depth -= 1;
  }
  return pieces
    .filter((piece) => piece.length > 0)
    .sort((one, other) => other.length - one.length)
    .slice(0, MOST_CLUES)
    .map((piece) => new RegExp(piece.slice(0, LONGEST_CLUE).join(""), flags.replace("g", "")));
}

/** A greedy `.*` in front finds from the start of a line all that it would find from any later place. */
export function triedOnce(pattern: string): string {
  return pattern.replace(/^\.[*+](?!\?)/, "(?<!.)$&");
}
