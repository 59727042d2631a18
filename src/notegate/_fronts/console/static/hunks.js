// One intent of a proposal, with its hunks. A hunk is a paragraph, a move, or a whole file that comes or goes.

import { confirmation } from "./dialog.js";
import { diffView } from "./diff.js";
import { add, address, el, fill } from "./dom.js";
import { button, notice, subjectOf } from "./parts.js";
import { count } from "./words.js";

export const KINDS = {
  created: ["green", "New"],
  edited: ["blue", "Edited"],
  moved: ["amber", "Moved"],
  deleted: ["red", "Deleted"],
  restored: ["green", "Restored"],
  repaired: ["grey", "Links repaired"],
};

export function sizes(hunks) {
  const [added, removed] = ["added", "removed"].map((key) => hunks.reduce((sum, hunk) => sum + hunk[key], 0));
  const title = `${count(added, "line")} added, ${count(removed, "line")} removed`;
  const figures = [added > 0 && el("span.green", `+${added}`), removed > 0 && el("span.red", `−${removed}`)];
  return el("span.sizes", { title }, figures);
}

export const isCaution = (words) => words.startsWith("Take care");
export const warning = (words) => notice(isCaution(words) ? "red" : "amber", words);

/** A box for some hunks. `show` makes it follow the choice. */
export function tick(label, hunks, choice) {
  const open = hunks.filter((hunk) => !hunk.conflict);
  const onchange = () => choice.set(open, box.checked);
  const box = el("input", { type: "checkbox", "aria-label": label, disabled: !open.length, onchange });

  function show() {
    const taken = open.filter(choice.has).length;
    box.checked = taken > 0 && taken === open.length;
    box.indeterminate = taken > 0 && !box.checked;
  }
  return { box, show };
}

/** `stops` are the places that the keyboard moves between. */
export function intentCard({ phrase, hunks }, choice) {
  const hasCause = hunks.some((hunk) => hunk.kind !== "repaired");
  const { false: main, true: repairs = [] } = Object.groupBy(hunks, (hunk) => hasCause && hunk.kind === "repaired");
  const own = new Set(hunks.map((hunk) => hunk.id));
  const whole = tick(`Include: ${phrase.verb} ${phrase.subject}`, hunks, choice);
  const parts = new Map(main.map((hunk) => [hunk, hunkPart(hunk, main.length > 1, own, choice)]));
  const sections = [...Map.groupBy(main, (hunk) => hunk.file).values()].map((ofFile) => {
    const said = new Set(ofFile.flatMap((hunk) => hunk.warnings));
    return add(fileHeader(ofFile), [...said].map(warning), ofFile.map((hunk) => parts.get(hunk).element));
  });
  const repaired = count(new Set(repairs.map((hunk) => hunk.file)).size, "file");
  const folded = el("details.repairs", el("summary", `Links repaired in ${repaired}, which goes with it`));
  const unfold = () => add(folded, repairs.map((hunk) => add(fileHeader([hunk]), diffView(hunk))));
  folded.addEventListener("toggle", unfold, { once: true });
  const card = el(
    "article.card.change",
    { "aria-label": main[0].name },
    el("div.intent", whole.box, el("p", phrase.verb, subjectOf(phrase))),
    sections,
    repairs.length > 0 && folded,
  );
  const show = () => [whole, ...parts.values()].forEach((part) => part.show());
  const stops = [...parts.values()].map((part) => ({ ...part, box: part.box ?? whole.box }));
  return { card, show, stops };
}

function hunkPart(hunk, hasBox, own, choice) {
  const line = hunk.diff.find((row) => row.sign !== " ")?.number;
  const mine = hasBox ? tick(`Include ${hunk.name}${line ? `, line ${line}` : ""}`, [hunk], choice) : {};
  const [body, reworded] = [el("div.what"), el("div.reworded")];
  const element = el("div.hunk", { tabindex: -1 }, hasBox && el("label.margin", mine.box), body);
  // Its own repairs are listed right below it.
  const isPlain = ([id]) => own.has(id) && choice.byId.get(id).kind === "repaired";
  const ties = new Set(Object.entries(hunk.needs).flatMap((need) => (isPlain(need) ? [] : need[1])));

  function reword() {
    const field = el("textarea", { rows: 8, dir: "auto", autofocus: true }, choice.reworded[hunk.id] ?? hunk.text);
    const content = [el("label.field", "Your wording", field), el("p.aside", "The agent is told what you write.")];
    confirmation(`Reword this part of ${hunk.name}`, content, "Use my wording", async () => choice.reword(hunk, field.value));
  }

  function draw() {
    const canReword = hunk.text !== null && !hunk.conflict;
    const tied = !hunk.conflict && ties.size > 0 && el("p.aside", el("strong", "Tied: "), [...ties].slice(0, 3).join(" "));
    add(
      body,
      hunk.conflict && notice("amber", el("strong", "This cannot be accepted just now. "), hunk.conflict),
      diffView(hunk, 200),
      !hunk.diff.length && hasBox && el("p.aside", KINDS[hunk.kind][1], " as a whole."),
      reworded,
      tied,
    );
    add(element, canReword && button("quiet.reword", "Reword…", reword));
  }

  function show() {
    mine.show?.();
    element.classList.toggle("left-out", !choice.has(hunk));
    const text = choice.reworded[hunk.id];
    reworded.hidden = text === undefined;
    if (!reworded.hidden) fill(reworded, el("strong", "Your wording, in place of the agent's"), el("p", { dir: "auto" }, text));
  }
  return { element, box: mine.box, show, draw, reword: () => element.querySelector(".reword")?.click() };
}

function fileHeader(hunks) {
  const [file] = hunks;
  const [tone, words] = KINDS[file.kind];
  const name = el(file.view ? "a" : "span", { href: file.view && address(file.view, { id: file.file }) }, file.name);
  const title = el("h2.what", { dir: "auto" }, file.from && [el("span.place", file.from), " → "], name);
  return el("section", el("header", el(`span.pill.${tone}`, words), title, sizes(hunks)));
}
