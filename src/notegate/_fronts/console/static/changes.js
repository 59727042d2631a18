// The rows of the timeline: a change, a run of changes, or a decision.

import { api } from "./api.js";
import { confirmation } from "./dialog.js";
import { diffView } from "./diff.js";
import { add, el, fill } from "./dom.js";
import { isCaution } from "./hunks.js";
import { icon } from "./icons.js";
import { button, notice, subjectOf, technicalDetails, toast } from "./parts.js";
import { agentName, clock, count } from "./words.js";

const AT_ONCE = 100;
const MARKS = { created: "plus", deleted: "trash", brought: "undo", undid: "undo", redid: "undo", moved: "folder" };
const PAST = { search: "searched", look: "looked" };
const UNDO_FAILURES = {
  lossy: "Undoing this would destroy part of the note. If you want that, approve it under Approvals.",
  not_found: "The note is gone, so there is nothing to undo.",
};

function frame(row, mark, sentence, remarks, ...buttons) {
  const aside = el("p.aside", [clock(row.time), ...remarks].filter(Boolean).join(" · "));
  const what = el("div.what", el("p.sentence", sentence, subjectOf(row.phrase)), aside);
  return el("li", { "data-id": row.id }, el("div.row", mark, what, el("div.buttons", buttons)));
}

const who = (profile) => el("strong", agentName(profile));
const cautions = (notices, lead) => notices.filter(isCaution).map((words) => notice("red", lead, words));

/** Add a button that opens more below a row. */
function withDetails(item, label, load) {
  const details = el("div.more", { hidden: true });
  const toggle = button("quiet", [label, icon("chevron")], async () => {
    if (!details.hasChildNodes()) fill(details, await load());
    details.hidden = !details.hidden;
    toggle.ariaExpanded = String(!details.hidden);
  });
  toggle.ariaExpanded = "false";
  item.querySelector(".buttons").prepend(toggle);
  item.append(details);
  return item;
}

export function decisionRow(row) {
  const { verb } = row.phrase;
  const whose = row.profile === "owner" ? "your" : `${agentName(row.profile)}'s`;
  if (row.requests.length) {
    const sentence = [who("owner"), ` ${row.answer} ${row.times.toLocaleString()} of ${whose} requests`];
    const item = frame({ ...row, phrase: {} }, el("span.disc.amber", icon("ask")), sentence, []);
    return withDetails(item, "Which", () => el("ul.listed", row.requests.map((one) => el("li", one.verb, subjectOf(one)))));
  }
  const answer = `${row.answer} ${whose} request to ${verb}`;
  const [tone, mark, sentence] = {
    read: ["blue", "eye", [who(row.profile), " ", verb.replace(/^\w+/, (word) => PAST[word] ?? word)]],
    refusal: ["red", "refused", [who(row.profile), ` was not allowed to ${verb}`]],
    answer: ["amber", "ask", [who("owner"), " ", answer]],
  }[row.kind];
  const remarks = [row.times > 1 && count(row.times, "time"), row.kind === "refusal" && row.reason];
  if (row.told) remarks.push(`“${row.told}”`);
  const item = frame(row, el(`span.disc.${tone}`, icon(mark)), sentence, remarks);
  return withDetails(item, "Why", () => el("p.aside", "Decided by: ", el("code", row.rule)));
}

function undoFailure(error) {
  const overlap = error.code === "conflict" && "Nothing was changed. Undo any later changes to it first.";
  return UNDO_FAILURES[error.code] ?? [error.message, " ", overlap || error.hint];
}

export function changeRow(row, refresh) {
  const { verb } = row.phrase;

  async function undo() {
    try {
      const { warning } = await api("undo", { id: row.undoneBy ?? row.id });
      const said = [`${agentName(row.profile)} ${verb}`, subjectOf(row.phrase), warning && el("span.own-line", warning)];
      toast(row.undoneBy ? "Done again: " : "Undone: ", ...said);
    } catch (error) {
      toast(el("strong", "That could not be undone."), " ", undoFailure(error));
    }
    await refresh();
  }

  const mark = el(`span.disc.${row.undoneBy ? "grey" : "green"}`, icon(MARKS[verb.split(" ")[0]] ?? "edit"));
  const remarks = [
    row.wasProposed && "You accepted this proposal",
    row.title && `“${row.title}”`,
    row.also && `also ${row.also}`,
    row.repaired > 0 && row.phrase.subject && `repaired links in ${count(row.repaired, "file")}`,
    row.undoneBy && "Undone",
    ...row.notices.filter((words) => !isCaution(words)),
  ];
  const action = button("plain.undo.weighty", row.undoneBy ? "Redo" : [icon("undo"), "Undo"], undo);
  const item = frame(row, mark, [who(row.profile), ` ${verb}`], remarks, !row.undoneWithOthers && action);
  add(item, !row.undoneBy && cautions(row.notices));
  item.classList.toggle("undone", Boolean(row.undoneBy));
  return withDetails(item, "Details", async () => {
    const change = await api("change", { id: row.id });
    return [diffView(change), technicalDetails(change.details)];
  });
}

/** `unfolded` remembers how many changes of each run are shown. The result builds the card from its rows' elements. */
export async function runCard(run, unfolded, refresh) {
  const { ids, inForce } = run;
  const wanted = ids.slice(run.changes.length, unfolded.get(run.id) ?? 0);
  const rows = [...run.changes, ...(wanted.length ? (await api("changes", { ids: wanted })).rows : [])];

  async function confirmUndo() {
    const title = `Undo ${count(inForce.length, "change")} by ${agentName(run.profile)}?`;
    try {
      const preview = await api("undo-run", { ids: inForce, preview: true });
      const { kept, diff, warning } = preview;
      const names = kept.map(({ path, title, reason }) => el("span.own-line", el("strong", path ?? title), `: ${reason}`));
      const content = [
        kept.length > 0 && notice("amber", `${count(kept.length, "note")} cannot be taken back, and will be kept:`, names),
        warning && notice("amber", warning),
        el("p", diff.length ? "This is what would happen. Later edits elsewhere in the notes stay." : "No text would change."),
        diffView(preview),
      ];
      confirmation(title, content, kept.length ? "Yes, undo the rest" : "Yes, undo", async () => {
        await api("undo-run", { ids: inForce, keeps: kept.map(({ id }) => id) });
        const except = kept.length > 0 && `, except in ${count(kept.length, "note")}`;
        toast(`Undone: ${count(inForce.length, "change")} by ${agentName(run.profile)}`, except);
        await refresh();
      });
    } catch (error) {
      confirmation(title, notice("amber", el("strong", "This run cannot be undone. "), undoFailure(error)));
    }
  }

  const times = [...new Set([clock(run.began), clock(run.time)])].join(" to ");
  const undone = inForce.length < ids.length && (inForce.length ? `${inForce.length} still in force` : "All undone");
  const what = el(
    "div.what",
    el("h3", who(run.profile), ` made ${count(ids.length, "change")} to ${count(run.touched, "file")}`),
    el("p.aside", [times, undone].filter(Boolean).join(" · ")),
  );
  const action = inForce.length > 0 && button("plain.weighty", [icon("undo"), "Undo this run…"], confirmUndo);
  const more = button("quiet", `Show ${count(Math.min(ids.length - rows.length, AT_ONCE), "earlier change")}`, () => {
    unfolded.set(run.id, rows.length + AT_ONCE);
    return refresh();
  });
  const header = el("header.row", what, action);
  const folded = rows.length < ids.length && [inForce.length > 0 && cautions(run.earlierNotices, "An earlier change. "), more];
  return (rowOf) => el("section.card.run", header, el("ol.rows", rows.map(rowOf)), folded);
}
