// Reviewing a proposal, intent by intent. Each hunk can be taken, left out or reworded.

import { api } from "./api.js";
import { confirmation } from "./dialog.js";
import { add, address, el, fill } from "./dom.js";
import { KINDS, choiceOf, drawDiffs, intentCard, noticesOf, sizes, tick, warning } from "./hunks.js";
import { button, empty, heading, notice, offer, problem } from "./parts.js";
import { agentName, count, moment } from "./words.js";

const KEYS = [
  ["j", "next"],
  ["k", "previous"],
  ["x", "include or leave out"],
  ["e", "reword"],
  ["a", "accept"],
  ["r", "reject"],
];

export function proposalView(root, { id = "" }) {
  const news = offer("This proposal has changed. Show the latest", () => load());
  let shown;

  async function load(outcome) {
    if (outcome) document.querySelector("dialog")?.close(); // so that the new page can take the focus
    shown = undefined;
    news.hidden = true;
    try {
      const review = await api("proposal", { id });
      fill(root, reviewPage(review, outcome, load), news);
      shown = review.proposal.updatedAt;
    } catch (error) {
      const over = empty("check", "This proposal is closed", "Nothing of it is left to review.");
      if (error.code === "not_found") sessionStorage.removeItem(id);
      fill(root, el("div.stack", outcome, error.code === "not_found" ? over : problem(error)));
    }
    if (outcome) scrollTo(0, 0);
  }

  load();
  return ({ proposals }) => {
    news.hidden = !shown || proposals.some((one) => one.id === id && one.updatedAt <= shown);
  };
}

function reviewPage({ proposal, groups, notices, isPartlyAccepted }, outcome, reload) {
  const { id, profile, updatedAt } = proposal;
  const hunks = groups.flatMap((group) => group.hunks);
  const choice = choiceOf(id, hunks, showChoice);
  const items = groups.map((group) => intentItem(group, choice, (stop) => goTo(stops.indexOf(stop))));
  const stops = items.flatMap((item) => item.stops.map((stop) => Object.assign(stop, { row: item.row })));
  const accept = button("primary.weighty", "", confirmAccept);
  const reject = button("danger", "Reject…", confirmReject);
  const all = tick("Include everything", hunks, choice);
  const reasonField = (field) => el("label.field", "Tell the agent why (optional)", field);
  let position = -1;

  function showChoice() {
    for (const part of [all, ...items]) part.show();
    choice.label(accept, "Accept", "all");
  }

  function mark(index) {
    stops[position]?.row.removeAttribute("aria-current");
    stops[(position = index)].row.ariaCurrent = "true";
  }

  function goTo(index) {
    if (!stops.length) return;
    mark(Math.min(Math.max(index, 0), stops.length - 1));
    const { row, element } = stops[position];
    row.scrollIntoView({ block: "nearest" });
    element.focus({ preventScroll: true });
    element.scrollIntoView({ block: "start" });
  }

  function confirmAccept() {
    const taken = hunks.filter(choice.has);
    const [left, reason] = [hunks.length - taken.length, el("textarea", { rows: 2, maxlength: 2000 })];
    const rest = left > 0 && ` What you left out, ${count(left, "part")}, will stay in the proposal.`;
    const warnings = [...new Set(taken.flatMap((hunk) => hunk.warnings))].map(warning);
    const undo = el("p.aside", "It becomes one change, which you can undo under Activity.", rest);
    const content = [summary(taken), warnings, undo, left > 0 && reasonField(reason)];
    confirmation(`Accept changes to ${count(filesOf(taken), "file")}?`, content, "Yes, accept", async () => {
      try {
        await api("accept", { id, updatedAt, ...choice.answer(), reason: reason.value });
      } catch (error) {
        if (error.code !== "conflict") throw error;
        return reload(notice("amber", el("strong", "Nothing was accepted. "), error.message, " This is how it stands now."));
      }
      const activity = el("a", { href: address("activity") }, "Activity");
      await reload(done(`Accepted changes to ${count(filesOf(taken), "file")}. You can undo that under `, activity, "."));
    });
  }

  function confirmReject() {
    const reason = el("textarea", { rows: 3, maxlength: 2000, autofocus: true });
    const content = [reasonField(reason), el("p.aside", "All that is left of the proposal is dropped. Your notes stay as they are.")];
    confirmation("Reject this proposal?", content, "Yes, reject", async () => {
      await api("reject", { id, updatedAt, reason: reason.value });
      await reload(done(isPartlyAccepted ? "Rejected the rest. What you accepted earlier stays." : "Rejected. Nothing was changed."));
    });
  }

  const actions = {
    j: () => goTo(position + 1),
    k: () => goTo(position - 1),
    x: () => stops[position]?.box.click(),
    e: () => stops[position]?.reword(),
    a: () => accept.click(),
    r: () => reject.click(),
  };
  const page = el("div.review", { tabindex: -1 });
  page.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
  // The keys act on the hunk that was last clicked or tabbed to.
  page.addEventListener("focusin", ({ target }) => {
    const index = stops.findIndex(({ element, box }) => element.contains(target) || box === target);
    if (index >= 0) mark(index);
  });
  const lead = `Last added to: ${moment(updatedAt)}. Nothing changes until you accept.`;
  const titleOf = ({ title }, index) =>
    title && title !== groups[index - 1]?.title && el("p.batch", "The agent calls this ", el("span.subject", { dir: "auto" }, title));
  showChoice();
  drawDiffs(stops);
  queueMicrotask(() => page.focus({ preventScroll: true }));
  return add(
    page,
    outcome,
    heading(`Proposal by ${agentName(profile)}`, lead),
    noticesOf(notices),
    el("div.review-bar", summary(hunks), el("div.buttons", reject, accept)),
    el(
      "aside.files",
      el("label.file-row", all.box, el("strong", `${count(groups.length, "change")} to ${count(filesOf(hunks), "file")}`)),
      el("ol", { "aria-label": "Changes" }, items.map((item) => item.row)),
      el("p.aside.keys", KEYS.map(([key, words]) => el("span", el("kbd", key), ` ${words}`))),
    ),
    el("div.stack.diffs", items.map((item, index) => [titleOf(groups[index], index), item.card])),
  );
}

const done = (...words) => el("div.notice.green", { role: "status" }, el("p", words));

const filesOf = (hunks) => new Set(hunks.map((hunk) => hunk.file)).size;

function summary(hunks) {
  const pills = Object.entries(KINDS).map(([kind, [tone, name]]) => {
    const size = filesOf(hunks.filter((hunk) => hunk.kind === kind));
    return size > 0 && el(`span.pill.${tone}`, `${name}: ${size.toLocaleString()}`);
  });
  return el("p.summary", pills, sizes(hunks));
}

/** An intent's card, and its row in the list beside the cards. */
function intentItem(group, choice, goTo) {
  const { card, show, stops } = intentCard(group, choice);
  const words = `${group.phrase.verb} ${group.phrase.subject}`.replace(/^./, (first) => first.toUpperCase());
  const twin = tick(`Include: ${words}`, group.hunks, choice);
  const [tone] = KINDS[group.hunks.find((hunk) => hunk.kind !== "repaired")?.kind ?? "repaired"];
  const jump = el(`button.${tone}`, { type: "button", title: words, tabindex: -1, onclick: () => goTo(stops[0]) }, words);
  twin.box.tabIndex = -1;
  card.classList.toggle("in-batch", Boolean(group.title));
  return { card, stops, row: el("li.file-row", twin.box, el("div.what", jump)), show: () => (show(), twin.show()) };
}
