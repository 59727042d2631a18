// A note's link graph: what links to it on the left, what it links to on the right.

import { address, el, fill } from "./dom.js";
import { button } from "./parts.js";
import { count, folderName } from "./words.js";

const AT_FIRST = 7;

export function linkGraph(note, links) {
  const node =
    (view, to) =>
    ({ id, title, folder }) => {
      const { page, printed, anchor } = note.citations[id] ?? {};
      const attributes = { href: address(view, { id, page, printed, anchor, to }), title: `${title} (${folderName(folder)})` };
      return el(`a.node.${view}`, attributes, title);
    };
  const missing = (target) =>
    el("span.node.missing", { title: `${target}: no such note` }, target, el("span.unseen", " (no such note)"));
  const incoming = links.in.notes.map(node("note", note.id));
  const { notes, sources, unresolved } = links.out;
  const outgoing = [...notes.map(node("note")), ...sources.map(node("source")), ...unresolved.map(missing)];
  if (!incoming.length && !outgoing.length) return el("p.aside", "No note links here, and this one links to none.");
  const graph = el("div.graph");
  const isLong = Math.max(incoming.length, outgoing.length) > AT_FIRST;
  const all = button("quiet", "Show all links", () => {
    draw(Infinity);
    all.hidden = true;
    graph.querySelector("a")?.focus({ preventScroll: true });
  });

  function draw(limit) {
    const [left, right] = [incoming, outgoing].map((side) => side.slice(0, limit));
    const rows = Math.max(left.length, right.length);
    const centre = Math.min(rows, AT_FIRST) / 2;
    const top = (side) => Math.max(centre - side.length / 2, 0);
    const column = (label, side) =>
      placed(
        el(
          "ul",
          { "aria-label": label },
          side.map((one) => el("li", one)),
        ),
        top(side),
      );
    fill(
      graph,
      column("Notes that link here", left),
      curves(centre, top(left), left.length, rows),
      placed(el("div.centre", el("span.node", note.title)), centre - 0.5),
      curves(centre, top(right), right.length, rows),
      column("Links from this note", right),
    ).style.setProperty("--rows", rows);
  }

  draw(AT_FIRST);
  const total = (way, side) => `${links[way].nextCursor ? "More than " : ""}${count(side.length, "link")} ${way}`;
  const captions = el("div.captions.aside", el("span", total("in", incoming)), el("span", total("out", outgoing)));
  return el("div.card.links", captions, graph, isLong && all);
}

function placed(element, row) {
  element.style.setProperty("--row", row);
  return element;
}

/** From the centre to each of some rows, all counted in rows. Far ones share a stem, or they would form a smear. */
function curves(centre, first, number, rows) {
  const curve = (end) => `M0 ${centre}C.5 ${centre} .5 ${end} 1 ${end}`;
  const twig = (end) => `M.5 ${end - 1.5}v1Q.5 ${end} 1 ${end}`;
  const stem = `M0 ${centre}C.4 ${centre} .5 ${AT_FIRST - 2} .5 ${AT_FIRST - 1}`;
  const parts = Array.from({ length: number }, (_, row) => (row < AT_FIRST ? curve : twig)(first + row + 0.5));
  const d = parts.join("") + (number > AT_FIRST ? stem : "");
  return el("svg", { viewBox: `0 0 1 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" }, el("path", { d }));
}
