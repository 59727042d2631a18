// The frame of the page: navigation, the theme, and the pulse that keeps views current.

import { accessView } from "./access.js";
import { activityView } from "./activity.js";
import { api, findToken, stayPresent } from "./api.js";
import { approvalsView } from "./approvals.js";
import { address, el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { libraryView } from "./library.js";
import { noteView } from "./note.js";
import { empty, notice, problem } from "./parts.js";
import { arrive, leave } from "./place.js";
import { showPrivacy } from "./privacy.js";
import { proposalView } from "./proposal.js";
import { searchView } from "./search.js";
import { sourceView } from "./source.js";
import { count } from "./words.js";

// A view fills the element that it is given, and may return a function to be called with every pulse.
const VIEWS = new Map([
  ["approvals", approvalsView],
  ["activity", activityView],
  ["access", accessView],
  ["search", searchView],
  ["library", libraryView],
  ["proposal", proposalView],
  ["note", noteView],
  ["source", sourceView],
]);
const SECTIONS = { approvals: "Approvals", activity: "Activity", access: "Access", search: "Search", library: "Library" };
const PARENTS = { proposal: "approvals", note: "search", source: "library" };
const PULSE_MILLISECONDS = 1000;
const THEMES = { auto: "light", light: "dark", dark: "auto" };

const find = (selector) => document.querySelector(selector);
const badge = el("span.badge", { hidden: true });
const links = Object.entries(SECTIONS).map(([name, label]) =>
  el("a", { href: address(name), "data-view": name }, icon(name), el("span", label), name === "approvals" && badge),
);
let pulse, onPulse, trouble;

function showView({ afresh = false } = {}) {
  const [asked, query] = location.hash.slice(2).split("?");
  const name = VIEWS.has(asked) ? asked : "approvals";
  const section = PARENTS[name] ?? name;
  for (const link of links) link.ariaCurrent = link.dataset.view === section ? "page" : null;
  leave();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const page = arrive(() => ({ root: el(`div.view.${name}-view`), top: 0 }), { afresh });
  fill(find("main"), page.root).focus({ preventScroll: true });
  if (page.root.contains(page.focus ?? null)) page.focus.focus({ preventScroll: true });
  scrollTo(0, page.top);
  if (page.isBuilt) page.onPulse?.(pulse, { isBack: true });
  else page.onPulse = VIEWS.get(name)(page.root, Object.fromEntries(new URLSearchParams(query)), pulse);
  [page.isBuilt, onPulse] = [true, page.onPulse];
}

function showBanner(key, ...content) {
  if (key !== trouble) fill(find("#banner"), content);
  trouble = key;
}

function showLocked() {
  pulse = onPulse = undefined;
  const text = "Use the link that “notegate ui” printed when it started. Each start makes a new one.";
  fill(find("main"), empty("lock", "This page is locked", text));
}

async function takePulse() {
  const earlier = pulse;
  try {
    pulse = await api("pulse");
  } catch (error) {
    return error.status === 401 ? showLocked() : showBanner(error.message, problem(error));
  }
  const waiting = pulse.questions.length + pulse.proposals.length;
  const readOnly = "This project is set to read-only, so nothing can be changed or undone.";
  showBanner(pulse.readOnly, pulse.readOnly && notice("amber", readOnly));
  showPrivacy(find("#privacy"));
  fill(badge, waiting).hidden = !waiting;
  fill(find("#project"), pulse.project);
  document.title = waiting ? `(${waiting}) Notegate` : "Notegate";
  if (earlier && pulse.questions.some((id) => !earlier.questions.includes(id))) {
    fill(find("#announcer"), `${count(waiting, "request")} waiting for you.`);
  }
  // The server answers again, so whatever failed to reach it is tried again.
  if (!earlier || find("main .lost")) showView({ afresh: true });
  else onPulse?.(pulse);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  fill(find("#theme"), icon("theme"), el("span", `Theme: ${theme}`));
}

function onKey(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input[type=search], dialog")) return;
  event.preventDefault();
  if (find(".searchbox input")) find(".searchbox input").select();
  else location.hash = address("search");
}

fill(find("nav"), links);
setTheme(localStorage.getItem("theme") in THEMES ? localStorage.getItem("theme") : "auto");
find("#theme").addEventListener("click", () => setTheme(THEMES[document.documentElement.dataset.theme]));
find("#skip").addEventListener("click", () => find("main").focus());
addEventListener("keydown", onKey);
addEventListener("hashchange", () => findToken().then(() => (pulse ? showView() : takePulse())));
await findToken();
stayPresent();
// A browser slows the timers of a tab that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || takePulse());
(async function beat() {
  await takePulse().finally(() => setTimeout(beat, PULSE_MILLISECONDS));
})();
