// Reviewing a proposal. Files that depend on each other form a group, which is taken or left as a whole.

import { api } from "./api.js";
import { confirmation } from "./dialog.js";
import { diffView } from "./diff.js";
import { add, address, el, fill } from "./dom.js";
import { button, empty, heading, notice, offer, problem } from "./parts.js";
import { agentName, count, moment } from "./words.js";

const KINDS = {
  created: ["green", "New"],
  edited: ["blue", "Edited"],
  moved: ["amber", "Moved"],
  deleted: ["red", "Deleted"],
  restored: ["green", "Restored"],
  repaired: ["grey", "Links repaired"],
};
const DIFFS_AT_ONCE = 25;
const PAUSE_MILLISECONDS = 30;
const KEYS = [
  ["j", "next"],
  ["k", "previous"],
  ["x", "include or leave out"],
  ["a", "accept"],
  ["r", "reject"],
];

export function proposalView(root, { id = "" }) {
  const leftOut = new Set();
  const news = offer("This proposal has changed. Show the latest", () => load());
  let shown;

  async function load(outcome) {
    shown = undefined;
    news.hidden = true;
    try {
      const review = await api("proposal", { id });
      fill(root, reviewPage(review, leftOut, outcome, load), news);
      shown = review.proposal.updatedAt;
    } catch (error) {
      const over = empty("check", "This proposal is closed", "Nothing of it is left to review.");
      fill(root, el("div.stack", outcome, error.code === "not_found" ? over : problem(error)));
    }
    if (outcome) scrollTo(0, 0);
  }

  load();
  return ({ proposals }) => {
    news.hidden = !shown || proposals.some((one) => one.id === id && one.updatedAt <= shown);
  };
}

function reviewPage({ proposal, groups }, leftOut, outcome, reload) {
  const { id, profile, updatedAt } = proposal;
  const files = groups.flatMap((group) => group.files);
  const chosen = () => groups.filter((group) => !group.conflict && !group.files.some((file) => leftOut.has(file.id)));
  const items = groups.map((group, index) => groupItem(group, () => goTo(index), toggle));
  const accept = button("primary.weighty", "", confirmAccept);
  const reject = button("danger", "Reject…", confirmReject);
  const all = el("input", { type: "checkbox", onchange: () => toggle(groups, all.checked) });
  let position = -1;

  function toggle(some, isIncluded) {
    for (const file of some.flatMap((group) => group.files)) leftOut[isIncluded ? "delete" : "add"](file.id);
    const taken = new Set(chosen());
    groups.forEach((group, index) => items[index].show(taken.has(group)));
    const size = [...taken].flatMap((group) => group.files).length;
    all.checked = taken.size > 0 && groups.every((group) => group.conflict || taken.has(group));
    fill(accept, size === files.length ? "Accept all" : `Accept ${size.toLocaleString()} of ${files.length}`);
    accept.disabled = !size;
  }

  function goTo(index) {
    if (!items.length) return;
    items[position]?.row.removeAttribute("aria-current");
    position = Math.min(Math.max(index, 0), items.length - 1);
    const { row, card } = items[position];
    row.ariaCurrent = "true";
    row.scrollIntoView({ block: "nearest" });
    card.focus({ preventScroll: true });
    card.scrollIntoView({ block: "start" });
  }

  function confirmAccept() {
    const taken = chosen().flatMap((group) => group.files);
    const left = files.length - taken.length;
    const rest = left > 0 && ` The other ${count(left, "file")} will stay in the proposal.`;
    const warnings = [...new Set(chosen().flatMap((group) => group.warnings))].map((words) => notice("red", words));
    const content = [summary(taken), warnings, el("p.aside", "It becomes one change, which you can undo under Activity.", rest)];
    confirmation(`Accept changes to ${count(taken.length, "file")}?`, content, "Yes, accept", async () => {
      const only = left === 0 ? null : chosen().map((group) => group.files[0].id);
      const { accepted } = await api("accept", { id, updatedAt, only });
      const activity = el("a", { href: address("activity") }, "Activity");
      await reload(done(`Accepted ${count(accepted.length, "file")}. You can undo that under `, activity, "."));
    });
  }

  function confirmReject() {
    const reason = el("textarea", { rows: 3, maxlength: 2000 });
    const content = [
      el("label.field", "Tell the agent why (optional)", reason),
      el("p.aside", "All that is left of the proposal is dropped. Your notes stay as they are."),
    ];
    confirmation("Reject this proposal?", content, "Yes, reject", async () => {
      await api("reject", { id, reason: reason.value });
      await reload(done("Rejected. Nothing was changed."));
    });
  }

  const actions = {
    j: () => goTo(position + 1),
    k: () => goTo(position - 1),
    x: () => items[position]?.box.click(),
    a: () => accept.click(),
    r: () => reject.click(),
  };
  const page = el("div.review", { tabindex: -1 });
  page.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
  // The keys act on the file that was last clicked or tabbed to.
  page.addEventListener("focusin", ({ target }) => {
    const index = items.findIndex(({ card, row }) => card.contains(target) || row.contains(target));
    if (index < 0 || index === position) return;
    items[position]?.row.removeAttribute("aria-current");
    items[(position = index)].row.ariaCurrent = "true";
  });
  const lead = `Last added to: ${moment(updatedAt)}. Nothing changes until you accept.`;
  toggle([], true);
  drawDiffs(items);
  queueMicrotask(() => page.focus({ preventScroll: true }));
  return add(
    page,
    outcome,
    heading(`Proposal by ${agentName(profile)}`, lead),
    el("div.review-bar", summary(files), el("div.buttons", reject, accept)),
    el(
      "aside.files",
      el("label.file-row", all, el("strong", count(files.length, "file"))),
      el("ol", { "aria-label": "Files" }, items.map((item) => item.row)),
      el("p.aside.keys", KEYS.map(([key, words]) => el("span", el("kbd", key), ` ${words}`))),
    ),
    el("div.stack.diffs", items.map((item) => item.card)),
  );
}

const done = (...words) => el("div.notice.green", { role: "status" }, el("p", words));

function summary(files) {
  const pills = Object.entries(KINDS).map(([kind, [tone, name]]) => {
    const size = files.filter((file) => file.kind === kind).length;
    return size > 0 && el(`span.pill.${tone}`, `${name}: ${size.toLocaleString()}`);
  });
  const total = (key) => files.reduce((sum, file) => sum + file[key], 0);
  return el("p.summary", pills, sizes({ added: total("added"), removed: total("removed") }));
}

function sizes({ added, removed }) {
  const title = `${count(added, "line")} added, ${count(removed, "line")} removed`;
  const figures = [added > 0 && el("span.green", `+${added}`), removed > 0 && el("span.red", `−${removed}`)];
  return el("span.sizes", { title }, figures);
}

function groupItem(group, goTo, toggle) {
  const hasCause = group.files.some((file) => file.kind !== "repaired");
  const { false: main, true: repairs = [] } = Object.groupBy(group.files, (file) => hasCause && file.kind === "repaired");
  const [{ name }] = main;
  const checkbox = () =>
    el("input", {
      type: "checkbox",
      "aria-label": `Include ${name}`,
      disabled: Boolean(group.conflict),
      onchange: (event) => toggle([group], event.target.checked),
    });
  const [box, twin] = [checkbox(), checkbox()];
  const jumps = main.map(({ name, kind }) =>
    el(`button.${KINDS[kind][0]}`, { type: "button", title: name, tabindex: -1, onclick: goTo }, name.match(/[^/]*\/?$/)[0]),
  );
  twin.tabIndex = -1;
  const folded = el("details.repairs", el("summary", `Links repaired in ${count(repairs.length, "file")}`));
  const unfold = () => add(folded, repairs.map((file) => add(fileHeader(file), diffView(file))));
  folded.addEventListener("toggle", unfold, { once: true });
  const sections = main.map((file, index) => fileHeader(file, index === 0 && box));
  const card = el(
    "article.card.change",
    { tabindex: -1, "aria-label": name },
    group.conflict && notice("amber", el("strong", "This cannot be accepted just now. "), group.conflict),
    group.warnings.map((warning) => notice("red", warning)),
    sections,
    repairs.length > 0 && folded,
    main.length > 1 && el("p.aside", "These depend on each other, so they are accepted together."),
  );

  function show(isIncluded) {
    box.checked = twin.checked = isIncluded;
    card.classList.toggle("left-out", !isIncluded);
  }
  const drawDiffs = () => main.forEach((file, index) => add(sections[index], diffView(file)));
  return { box, card, show, drawDiffs, row: el("li.file-row", twin, el("div.what", jumps)) };
}

function fileHeader(file, box) {
  const [tone, words] = KINDS[file.kind];
  const name = el(file.view ? "a" : "span", { href: file.view && address(file.view, { id: file.id }) }, file.name);
  const title = el("h2.what", { dir: "auto" }, file.from && [el("span.place", file.from), " → "], name);
  return el("section", el("header", box, el(`span.pill.${tone}`, words), title, sizes(file)));
}

/** The page shows after the first few. */
async function drawDiffs(items) {
  for (let start = 0; start < items.length; start += DIFFS_AT_ONCE) {
    for (const item of items.slice(start, start + DIFFS_AT_ONCE)) item.drawDiffs();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
}
