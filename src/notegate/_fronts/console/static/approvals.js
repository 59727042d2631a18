// Requests from agents, oldest first, with those of one agent together. Nothing moves while the pointer is on them.

import { answeredList } from "./answered.js";
import { api } from "./api.js";
import { confirmation } from "./dialog.js";
import { add, address, el, fill } from "./dom.js";
import { button, choice, empty, heading, notice, problem, subjectOf } from "./parts.js";
import { isPointedAt } from "./place.js";
import { questionCard, wish } from "./question.js";
import { agentName, count, moment } from "./words.js";

const AT_ONCE = 100;
const TABS = [
  ["waiting", "Waiting"],
  ["answered", "Answered"],
];

export function approvalsView(root, _, firstPulse) {
  const [waiting, answered] = [waitingList(), answeredList()];
  let pulse = firstPulse;

  function show(tab) {
    [waiting.element.hidden, answered.element.hidden] = [tab !== "waiting", tab !== "answered"];
    update(pulse);
  }

  function update(latest) {
    pulse = latest;
    (waiting.element.hidden ? answered : waiting).update(pulse);
  }

  const title = heading("Approvals", "Nothing on this page happens unless you say yes.");
  fill(root, title, el("div.filters", choice("Show", TABS, "waiting", show)), waiting.element, answered.element);
  show("waiting");
  return update;
}

function waitingList() {
  const cards = new Map();
  let groups = [];
  const proposals = new Map();
  const list = el("div.stack", { onpointerleave: tidy });
  const [rest, trouble] = [el("p.aside"), el("div", { hidden: true })];
  const calm = empty("check", "Nothing is waiting for you", "When an agent needs your approval, it appears here.");
  let isLoading = false;

  function tidy() {
    if (isPointedAt(list)) return;
    for (const card of list.querySelectorAll(".closed")) card.classList.add("answered");
    for (const header of list.querySelectorAll(".group > header[inert]")) header.hidden = true;
    if (document.querySelector("dialog")) return;
    groups = groups.filter((group) => {
      const first = groups.find((one) => one.profile === group.profile && one.isOpen());
      if (!group.isOpen() || first === group || group.element.contains(document.activeElement)) return true;
      first.take(...group.cards);
      group.element.remove();
      return false;
    });
  }

  function onClosed(settled = []) {
    const words = "Allowed by the new rule. It happens when the agent tries again.";
    for (const id of settled) cards.get(id)?.close("green", words);
    for (const group of groups) group.recount();
    tidy();
  }

  /** A card is put in only when it is whole. One that fails to load is tried again with the next pulse. */
  async function load(ids) {
    isLoading = true;
    const outcomes = await Promise.allSettled(ids.map((id) => api("approval", { id })));
    const loaded = outcomes.map(({ value }) => value).filter(Boolean);
    const failure = outcomes.find(({ reason }) => reason && !reason.isLost && reason.code !== "not_found");
    fill(trouble, failure && problem(failure.reason)).hidden = !failure;
    for (const question of loaded) {
      let group = groups.findLast((one) => one.profile === question.profile);
      // Under the pointer, nothing moves, and a group does not come to mean more than it did: newcomers start one below.
      if (!group?.isOpen() || isAtOrAbovePointer(group.element)) groups.push((group = requestGroup(list, question.profile)));
      group.take(cards.set(question.id, questionCard(question, onClosed)).get(question.id));
    }
    isLoading = false;
  }

  function showProposals(open) {
    for (const proposal of open) {
      if (!proposals.has(proposal.id)) add(list, proposals.set(proposal.id, el("section.card.row")).get(proposal.id));
      const card = proposals.get(proposal.id);
      if (card.dataset.updated !== String(proposal.updatedAt)) fill(card, proposalSummary(proposal));
      card.dataset.updated = proposal.updatedAt;
    }
    for (const [id, card] of proposals) {
      if (!open.some((proposal) => proposal.id === id) && !isPointedAt(list)) card.remove();
    }
  }

  function update(pulse) {
    const { questions } = pulse;
    const isAnswering = [...cards.values()].some((card) => card.isAnswering());
    const gone = [...cards.values()].filter((card) => card.isOpen() && !questions.includes(card.question.id));
    if (!isAnswering) gone.forEach((card) => card.closeFromElsewhere());
    showProposals(pulse.proposals);
    const fresh = questions.slice(0, AT_ONCE).filter((id) => !cards.has(id));
    if (!fresh.length) trouble.hidden = true;
    else if (!isLoading) load(fresh);
    fill(rest, questions.length > AT_ONCE && `${count(questions.length - AT_ONCE, "more request")} will follow.`);
    calm.hidden = questions.length + pulse.proposals.length > 0;
  }
  return { element: el("div.stack", list, trouble, rest, calm), update };
}

function isAtOrAbovePointer(element) {
  return Boolean(element) && (isPointedAt(element) || isAtOrAbovePointer(element.nextElementSibling));
}

function proposalSummary({ id, profile, count: size, updatedAt, summary }) {
  return [
    el(
      "div.what",
      el("h2", `${agentName(profile)} proposes changes to ${count(size, "file")}`),
      summary && el("p", { dir: "auto" }, `It wants to ${summary}.`),
      el("p.aside", `Last added to: ${moment(updatedAt)}. Nothing changes until you accept.`),
    ),
    el("a.button.primary", { href: address("proposal", { id }) }, "Review"),
  ];
}

/** One agent's requests. Its buttons answer those that are ticked, or else all. */
function requestGroup(list, profile) {
  const cards = [];
  const open = () => cards.filter((card) => card.isOpen());
  const ticked = () => open().filter((card) => card.box.checked);
  const label = el("h2.what");
  const approve = button("plain", "", () => answerTogether("once", "Approve", "Approved"));
  const reject = button("danger", "", () => answerTogether("reject", "Reject", "Rejected"));
  const header = el("header", { hidden: true }, label, el("div.buttons", approve, reject));
  const report = el("div", { role: "status", hidden: true });
  const element = el("section.group.stack", { onchange: recount }, header, report);

  function answerTogether(answer, verb, past) {
    const which = ticked().length ? "ticked" : "all";
    // What cannot be undone needs an answer of its own.
    const chosen = (ticked().length ? ticked() : open()).filter((card) => answer === "reject" || !card.question.losses.length);
    const phrases = chosen.flatMap((card) => card.question.phrases);
    const reasons = new Set(chosen.flatMap((card) => card.question.reasons));
    const content = [
      el("ul.listed", { tabindex: 0 }, phrases.map((phrase) => el("li", phrase.verb, subjectOf(phrase)))),
      answer !== "reject" && [...reasons].map((why) => notice("amber", `You are asked because ${why}.`)),
    ];
    confirmation(`${verb} ${count(chosen.length, "request")}?`, content, `${verb} ${which}`, async (isCancelled) => {
      const failures = [];
      let done = 0;
      for (const card of chosen) {
        if (isCancelled() || !card.isOpen()) continue;
        const why = await card.answer(answer);
        if (why) failures.push(el("span.own-line", wish(card.question, "asked"), ". Not done: ", why));
        else done++;
      }
      const waiting = chosen.filter((card) => card.isOpen()).length;
      const words = [`${past} ${done} of ${count(chosen.length, "request")}.`, waiting > 0 && ` ${waiting} still waiting.`];
      fill(report, done < chosen.length ? notice("amber", words, failures) : el("div.notice.green", el("p", words))).hidden = false;
    });
  }

  function recount() {
    const waiting = open();
    const which = ticked().length ? `${ticked().length} ticked…` : "all…";
    fill(label, `${count(waiting.length > 1 ? waiting.length : cards.length, "request")} from ${agentName(profile)}`);
    fill(approve, `Approve ${which}`).hidden = cards.every((card) => card.question.losses.length);
    fill(reject, `Reject ${which}`);
    header.inert = waiting.length < 2;
  }

  function take(...more) {
    cards.push(...more);
    add(element, more.map((card) => card.element));
    header.hidden = open().length < 2;
    recount();
  }
  add(list, element);
  return { profile, cards, element, take, recount, isOpen: () => open().length > 0 };
}
