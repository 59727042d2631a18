// Answers that still have an effect: approvals that are not used yet, and rejections.

import { api } from "./api.js";
import { add, el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { button, empty, subjectOf } from "./parts.js";
import { isPointedAt } from "./place.js";
import { agentName, moment } from "./words.js";

const LIFETIME_SECONDS = 86_400;
const STATES = {
  approved: ["green", "check", "may, once,", "Approved and not used yet", "Withdraw"],
  rejected: ["red", "refused", "may not", "Rejected", "Lift"],
};

export function answeredList() {
  const items = new Map();
  const list = el("ol.card.rows", { hidden: true });
  const none = empty("check", "No answer is in force", "Unused approvals and rejections stay here for a day.");

  async function update() {
    const { rows, losses } = await api("answered").catch(() => ({}));
    if (!rows) return;
    const keys = new Map([
      ...losses.map((kind) => [kind, () => lossItem(kind, update)]),
      ...rows.map((row) => [row.id + row.state, () => item(row, update)]),
    ]);
    for (const [key, make] of keys) if (!items.has(key)) add(list, items.set(key, make()).get(key));
    for (const [key, element] of items) {
      if (keys.has(key)) continue;
      fill(element.querySelector(".buttons"), el("span.aside", "No longer in force"));
      if (!isPointedAt(list)) (element.remove(), items.delete(key));
    }
    [list.hidden, none.hidden] = [!items.size, items.size > 0];
  }
  return { element: el("div", list, none), update };
}

function lossItem(kind, update) {
  return el(
    "li.row",
    el("span.disc.green", icon("check")),
    el("div.what", el("p", `A change to an Apple note may lose: ${kind}`), el("p.aside", "Accepted until you withdraw it")),
    el("div.buttons", button("plain.weighty", "Withdraw", () => api("discard", { id: kind }).then(update))),
  );
}

function item({ id, profile, phrase, state, by, askedAt }, update) {
  const [tone, mark, may, status, label] = STATES[state];
  return el(
    "li.row",
    el(`span.disc.${tone}`, icon(mark)),
    el(
      "div.what",
      el("p", el("strong", agentName(profile)), ` ${may} ${phrase.verb}`, subjectOf(phrase)),
      el("p.aside", `${status} · By ${by} · Ends: ${moment(askedAt + LIFETIME_SECONDS)}`),
    ),
    el("div.buttons", button("plain.weighty", label, () => api("discard", { id }).then(update))),
  );
}
