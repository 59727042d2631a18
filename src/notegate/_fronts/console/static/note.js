// One note: its properties, its text, and its links.

import { api, keptCurrent } from "./api.js";
import { add, el, fill } from "./dom.js";
import { linkGraph } from "./graph.js";
import { build } from "./markdown.js";
import { button, choice, heading, matchOf, notice, problem } from "./parts.js";
import { day, folderName } from "./words.js";

const FORMS = [
  ["rendered", "Rendered"],
  ["source", "Source"],
];

export function noteView(root, { id = "", subpath = "", to = "", ...hit }) {
  const gone = { message: "This note is not there any more.", hint: "It may have been removed outside Notegate." };
  const fail = (error) => fill(root, problem(error.code === "not_found" ? gone : error));
  return keptCurrent("note", { id, subpath, to, ...matchOf(hit) }, (note) => show(root, note), fail);
}

async function show(root, note, asAgent = false) {
  const [prose, source] = [el("div.prose"), el("div.text.source")];
  const rows = note.properties.map(([name, value]) => [el("dt", name), el("dd", value.map(build))]);
  const rendered = el("div", rows.length > 0 && el("dl.properties", rows), prose);
  const graph = el("section", el("h2.label", "Links"), el("p.aside", "Finding links…"));

  function insert({ blocks, source: [before, match, after] }, where) {
    prose[where](el("div", blocks.map(build)));
    source[where](el("span", before, match && el("mark.found", match), after));
  }

  function showForm(form) {
    [rendered.hidden, source.hidden] = [form !== "rendered", form !== "source"];
  }

  /** A button for the parts on one side of those that are shown. */
  function further(label, step, where) {
    let part = note.part + step;
    const exists = () => part >= 0 && part < note.parts;
    const more = button("plain", label, async () => {
      insert(await api("note", { id: note.id, part, asAgent }), where);
      part += step;
      more.hidden = !exists();
    });
    return exists() && more;
  }

  const otherView = async () => show(root, await api("note", { id: note.id, asAgent: !asAgent }), !asAgent);
  const form = note.isInProperties ? "source" : "rendered";
  insert(note, "append");
  if (!note.body.trim()) add(prose, el("p.aside", "This note is empty."));
  showForm(form);
  fill(
    root,
    heading(note.title, `${folderName(note.folder)} · Last changed: ${day(Date.parse(note.modified) / 1000)}`),
    el(
      "div.filters",
      choice("Show", FORMS, form, showForm),
      note.hasMasks && button("plain", asAgent ? "Show the whole text" : "Show as an agent sees it", otherView),
      note.obsidian && el("a.button", { href: note.obsidian }, "Open in Obsidian"),
    ),
    el(
      "div.stack",
      note.isPrivate && notice("grey", el("strong", "This note is private."), " No agent can tell that it exists."),
      note.hasMasks && notice("grey", el("span.masked", "Marked text"), " is masked: agents see only a placeholder."),
      note.warning && notice("amber", note.warning),
      further("Show earlier", -1, "prepend"),
      el("div.card.paper", rendered, source),
      further("Show more", 1, "append"),
      graph,
    ),
  );
  reveal(form === "source" ? source : prose);
  graph.lastChild.replaceWith(await api("links", { id: note.id }).then((links) => linkGraph(note, links), problem));
}

function reveal(text) {
  const found = text.querySelector(".found mark") ?? text.querySelector(".found:not(:has(.found))");
  for (let above = found; above; above = above.parentElement) if (above.matches("details")) above.open = true;
  const scroll = () => found?.scrollIntoView({ block: "center" });
  scroll();
  // Each image that arrives pushes it down. It is kept in view until the owner does something.
  const until = new AbortController();
  text.addEventListener("load", scroll, { capture: true, signal: until.signal });
  for (const name of ["wheel", "pointerdown", "keydown", "hashchange"]) {
    addEventListener(name, () => until.abort(), { signal: until.signal });
  }
}
