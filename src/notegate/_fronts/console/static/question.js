// One request: what it would do, and the owner's answer.

import { api } from "./api.js";
import { confirmation } from "./dialog.js";
import { diffView } from "./diff.js";
import { address, el, fill } from "./dom.js";
import { choiceOf, drawDiffs, intentCard, noticesOf } from "./hunks.js";
import { icon } from "./icons.js";
import { button, notice, subjectOf, technicalDetails } from "./parts.js";
import { agentName, count, moment } from "./words.js";

const ELSEWHERE = {
  approved: ["green", "Approved elsewhere."],
  rejected: ["red", "Rejected elsewhere."],
  gone: ["grey", "This request is no longer waiting. It was answered elsewhere, replaced, or has expired."],
};

export function wish({ profile, phrases: [first] }, verb) {
  return [agentName(profile), ` ${verb} to ${first.verb}`, subjectOf(first)];
}

/** `onClosed` gets the ids of the other requests that the answer has settled. */
export function questionCard(question, onClosed) {
  const { id, profile } = question;
  const footer = el("footer");
  const box = el("input", { type: "checkbox", "aria-label": `Tick: ${question.phrases[0].verb} ${question.phrases[0].subject}` });
  const asked = el("label.pick", box, el("span.waiting", `Asked: ${moment(question.askedAt)}`));
  const element = el("article.card.question", { tabindex: -1 });
  const approve = button("primary.weighty", "", () => answer("once"));
  const always = button("plain", "Always allow…", question.losses.length ? confirmLosses : confirmAlways);
  const dismiss = button("plain", "Dismiss", () => api("discard", { id }).then(() => close("grey", "Dismissed. The agent may ask again.")));
  let state = "open";
  let choice;

  /** `news` is for a request that is shown afresh, because it no longer fitted. */
  function show({ groups, notices, diff }, news) {
    const hunks = groups.flatMap((group) => group.hunks);
    choice = choiceOf(id, hunks, showChoice);
    const cards = groups.map((group) => intentCard(group, choice, "div"));

    function showChoice() {
      for (const card of cards) card.show();
      choice.label(approve, "Approve", "once");
      always.disabled = approve.disabled;
    }
    dismiss.hidden = Boolean(diff) || (hunks.length > 0 && !hunks.some((hunk) => hunk.conflict));
    showChoice();
    drawDiffs(cards.flatMap((card) => card.stops));
    const intents = cards.length > 0 && el("div.stack.intents", { tabindex: 0 }, cards.map(({ card }) => card));
    fill(element, asked, questionHead(question, hunks), news, noticesOf(notices), diff ? diffView(question) : intents, technicalDetails(question.details), footer);
  }

  /** The card keeps its size. The list shrinks it once the pointer has left. */
  function close(tone, words, settled) {
    const hadFocus = element.contains(document.activeElement);
    const mark = el(`span.disc.${tone}`, icon({ green: "check", red: "cross" }[tone] ?? "activity"));
    state = "closed";
    footer.style.setProperty("--height", `${footer.offsetHeight}px`);
    fill(footer, el("div.outcome", mark, el("p", { role: "status" }, words)));
    fill(element.querySelector("h2"), wish(question, "asked"));
    element.classList.add("closed");
    if (hadFocus) element.focus({ preventScroll: true });
    onClosed(settled);
  }

  async function closeFromElsewhere() {
    state = "closed";
    const { rows } = await api("answered").catch(() => ({ rows: [] }));
    close(...ELSEWHERE[rows.find((row) => row.id === id)?.state ?? "gone"]);
  }

  /** Gives the reason if the answer changed nothing. */
  async function answer(kind) {
    let outcome;
    const chosen = choice.answer();
    if (kind !== "reject" && approve.disabled) return [...choice.byId.values()].find((hunk) => hunk.conflict)?.conflict ?? "All of it is left out.";
    state = "answering";
    try {
      outcome = await api("answer", { id, answer: kind, shown: question.always, ...chosen });
    } catch (error) {
      state = "open";
      const { questions } = await api("pulse");
      const words = [el("strong", "Your answer changed nothing. "), error.message];
      if (!questions.includes(id)) close("grey", words);
      else if (error.code === "conflict" && !question.diff) show(await api("approval", { id }), notice("amber", words));
      else throw error;
      return error.message;
    }
    const link = (view, name) => el("a", { href: address(view, { profile }) }, name);
    const retry = profile === "owner" ? "Now do it again." : "It happens when the agent tries again.";
    const next = outcome.isDone ? ["It is done. You can undo it under ", link("activity", "Activity"), "."] : retry;
    const lossNext = outcome.isDone ? "It is done." : retry;
    if (kind === "reject") close("red", "Rejected. Nothing was changed, and asking again will not help it today.");
    else if (kind === "once") close("green", [chosen.hunks.length < choice.byId.size ? "Approved in part. " : "Approved once. ", question.losses.length ? lossNext : next]);
    else if (question.losses.length) close("green", ["Accepted from now on. ", lossNext, " It is listed under Answered."]);
    else {
      const back = [" The permission is listed under ", link("access", "Access"), "."];
      close("green", ["Allowed from now on. ", next, back], outcome.settled);
    }
  }

  async function confirmAlways() {
    const { others } = await api("covered", { id });
    const sharing = profile === "default" && " This holds for every agent that has no profile of its own.";
    const content = [
      el("p", `From now on, ${agentName(profile)} may do this without asking:`),
      el("ul.granted", question.always.map((words) => el("li", words))),
      others.length > 0 && [
        el("p", `That also allows ${count(others.length, "other waiting request")}, when the agent tries again:`),
        el("ul.listed", others.map(({ phrase }) => el("li", phrase.verb, subjectOf(phrase)))),
      ],
      el("p.aside", "Whatever its rules forbid, or you have rejected, stays forbidden.", sharing),
    ];
    confirmation("Always allow this?", content, "Yes, always allow", () => answer("always"));
  }

  function confirmLosses() {
    const content = [
      el("p", "From now on, a change to any Apple note may lose this without asking, whichever agent makes it:"),
      el("ul.granted", question.always.map((kind) => el("li", kind))),
    ];
    confirmation("Always accept this loss?", content, "Yes, always accept", () => answer("always"));
  }

  const buttons = [approve, !question.onlyOnce && always, button("danger.weighty", "Reject", () => answer("reject")), dismiss];
  show(question);
  fill(footer, el("div.buttons", buttons), question.onlyOnce && el("p.aside", question.onlyOnce));
  const [isOpen, isAnswering] = ["open", "answering"].map((wanted) => () => state === wanted);
  return { element, box, question, answer, close, closeFromElsewhere, isOpen, isAnswering };
}

function questionHead(question, hunks) {
  const also = question.also.map((phrase) => el("li", phrase.verb, subjectOf(phrase)));
  const isBelow = (why) => hunks.some((hunk) => hunk.warnings.some((words) => words.includes(why)));
  return [
    el("h2", wish(question, question.profile === "owner" ? "want" : "wants"), question.groups.length > 1 && `, and ${count(question.groups.length - 1, "more change")}`),
    question.title && el("p", "The agent calls this ", el("span.subject", { dir: "auto" }, question.title)),
    also.length > 0 && el("div", el("p", "This would also:"), el("ul.listed", { tabindex: 0 }, also)),
    question.losses.map((loss) =>
      notice("red", el("strong", `This would destroy the note's ${loss}.`), " Undo cannot bring that back."),
    ),
    !question.losses.length && question.reasons.map((why) => !isBelow(why) && notice("amber", `You are asked because ${why}.`)),
  ];
}
