// One intent of a proposal or request, with its hunks. A hunk is a paragraph, a move, or a whole file that comes or goes.

import { confirmation } from "./dialog.js";
import { diffView } from "./diff.js";
import { add, address, el, fill } from "./dom.js";
import { button, notice, subjectOf } from "./parts.js";
import { count } from "./words.js";

const DIFFS_AT_ONCE = 25;
const PAUSE_MILLISECONDS = 30;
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
export const noticesOf = (notices) => notices.length > 0 && notice("amber", notices.map((words) => el("span.own-line", words)));

/** What the owner has ticked and reworded, which outlasts a reload. No hunk is ticked without those that it needs. */
export function choiceOf(id, hunks, onChange) {
  const { left = [], reworded = {} } = JSON.parse(sessionStorage.getItem(id) ?? "{}");
  const byId = new Map(hunks.map((hunk) => [hunk.id, hunk]));
  const neededBy = Map.groupBy(hunks.flatMap((hunk) => Object.keys(hunk.needs).map((id) => [id, hunk])), ([id]) => id);
  const leftOut = new Set();
  const has = (hunk) => !hunk.conflict && !leftOut.has(hunk.id);

  function spread(some, isIncluded) {
    const reached = new Set(some);
    for (const hunk of reached) {
      leftOut[isIncluded ? "delete" : "add"](hunk.id);
      if (isIncluded) for (const id of Object.keys(hunk.needs)) reached.add(byId.get(id));
      else for (const [, other] of neededBy.get(hunk.id) ?? []) reached.add(other);
    }
  }

  function set(some, isIncluded) {
    spread(some, isIncluded);
    sessionStorage.setItem(id, JSON.stringify({ left: [...leftOut], reworded }));
    onChange();
  }

  function reword(hunk, text) {
    if (text === hunk.text) delete reworded[hunk.id];
    else reworded[hunk.id] = text;
    set([hunk], true);
  }

  function answer() {
    const ids = hunks.filter(has).map((hunk) => hunk.id);
    return { hunks: ids, reword: Object.fromEntries(ids.filter((id) => id in reworded).map((id) => [id, reworded[id]])) };
  }

  /** Makes a button say how much it would take. */
  function label(element, verb, whole) {
    const size = hunks.filter(has).length;
    fill(element, `${verb} ${size === hunks.length ? whole : `${size.toLocaleString()} of ${hunks.length.toLocaleString()}`}`);
    element.disabled = !size && hunks.length > 0;
  }
  spread(left.flatMap((id) => byId.get(id) ?? []), false);
  return { byId, reworded, set, reword, has, answer, label };
}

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
export function intentCard({ phrase, hunks }, choice, tag = "article") {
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
    `${tag}.card.change`,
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

/** The page shows after the first few. */
export async function drawDiffs(stops) {
  for (let start = 0; start < stops.length; start += DIFFS_AT_ONCE) {
    for (const stop of stops.slice(start, start + DIFFS_AT_ONCE)) stop.draw();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
}

function fileHeader(hunks) {
  const [file] = hunks;
  const [tone, words] = KINDS[file.kind];
  const name = el(file.view ? "a" : "span", { href: file.view && address(file.view, { id: file.file }) }, file.name);
  const title = el("h2.what", { dir: "auto" }, file.from && [el("span.place", file.from), " → "], name);
  return el("section", el("header", el(`span.pill.${tone}`, words), title, sizes(hunks)));
}
