// A diff's rows, shown as lines taken out and lines put in.

import { add, el } from "./dom.js";
import { button, marked, notice } from "./parts.js";
import { count } from "./words.js";

const FIRST_LINES = 24;
const MORE_LINES = 1000;
const TAGS = { "+": "ins", "-": "del", " ": "span" };

function line({ sign, parts, number }) {
  if (!(sign in TAGS)) return el(`span.${sign}`, parts);
  return el(`${TAGS[sign]}.line`, { "data-number": number }, el("span", { dir: "auto" }, marked(parts)));
}

export function diffView({ diff, isCut }, firstLines = FIRST_LINES) {
  const rows = [...diff];
  if (!rows.length) return null;
  const lines = el("div.lines", rows.splice(0, firstLines).map(line));
  const label = () => `Show more (${count(rows.length, "line")})`;
  const more = button("quiet", label(), () => {
    add(lines, rows.splice(0, MORE_LINES).map(line));
    more.textContent = label();
    more.hidden = !rows.length;
  });
  const cut = isCut && notice("amber", "The change is too long to show in full.");
  return el("div.diff", { role: "group", "aria-label": "What changes" }, lines, rows.length > 0 && more, cut);
}
