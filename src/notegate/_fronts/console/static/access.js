// What one agent can see and change. It follows the notes and the profile, wherever they are changed.

import { api } from "./api.js";
import { el, fill, remember } from "./dom.js";
import { privateRows } from "./hiding.js";
import { agentChoice, agentOptions, button, heading, problem, quoted, toast } from "./parts.js";
import { askAboutPrivacyAgain } from "./privacy.js";
import { settingsCard } from "./settings.js";
import { folderTree, legend, verdict } from "./tree.js";

const ABOUT = new Map([
  ["default", "These rules hold for every agent that has no profile of its own."],
  ["bridge", "These rules hold for programs that use the bridge folder."],
]);
const OUTSIDE = {
  files: "Import files from this computer",
  net: "Download from the internet",
  provider: "Send text to a language model",
};
const STORED_ONLY =
  "This page shows the agent's stored profile. " +
  "An agent that is started with a policy file or a folder of its own follows that too, or instead.";

export function accessView(root, { profile }, pulse) {
  const loading = () => el("p.aside", "Looking through your notes…");
  const body = el("div.stack", loading());
  const memory = new Map(); // for each tree, what is open and what is searched for
  let [version, turn, isLoading] = [undefined, 0, false];
  profile ??= agentOptions(pulse.profiles)[0][0];

  async function show() {
    const mine = ++turn;
    isLoading = true;
    const [access, content] = await Promise.all([api("access", { profile }), api("hidden")])
      .then(async ([access, hidden]) => [access, await report(profile, access, hidden, memory, reload)])
      .catch((error) => [{}, problem(error)]);
    if (mine !== turn) return;
    const focused = document.activeElement.dataset.key;
    fill(body, content);
    const successor = focused && body.querySelector(`[data-key="${CSS.escape(focused)}"]`);
    successor?.focus({ preventScroll: true });
    successor?.setSelectionRange?.(successor.value.length, successor.value.length);
    [version, isLoading] = [access.version, false];
  }

  function reload() {
    askAboutPrivacyAgain();
    return show();
  }

  const agents = agentChoice(profile, (chosen) => {
    remember("access", { profile: (profile = chosen) });
    fill(body, loading());
    show();
  });
  const lead = "What each agent can see and change, folder by folder.";
  agents.update(pulse.profiles);
  fill(root, heading("Access", lead), el("div.filters", agents.element), body);
  show();
  return async ({ profiles }) => {
    agents.update(profiles);
    if (isLoading || body.querySelector(".rows .button:hover")) return;
    const latest = await api("access-version", { profile }).catch(() => ({}));
    if (latest.version !== version && !isLoading) show();
  };
}

async function report(profile, { trees, settings, permissions, outside, apps }, hidden, memory, reload) {
  const worthShowing = trees.filter(
    (tree) => tree.store !== "sources" || tree.problem || tree.folders.some((f) => f.count),
  );
  const beyond = outside.map(({ kind, action, varies }) =>
    el("li.row", el("span.what", OUTSIDE[kind]), varies && el("span.aside", "With exceptions:"), verdict(action, true)),
  );
  const paths = trees.flatMap((tree) => tree.folders.map((folder) => folder.path)).filter((path) => path !== "/");
  const context = { profile, hidden, memory, reload };
  return [
    ABOUT.has(profile) && el("p.aside", ABOUT.get(profile)),
    settingsCard(profile, settings, [...new Set(paths)], reload),
    await Promise.all(worthShowing.map((tree) => (tree.problem ? problem(tree.problem) : folderTree(tree, context)))),
    legend(),
    section("Always allowed", permissions.map((one) => permissionRow(profile, one, reload))),
    section("Private, for every agent", privateRows(hidden, reload)),
    section("Beyond your notes", beyond),
    section("Connected apps, without Notegate", apps.map(appRow)),
    el("p.aside", STORED_ONLY),
  ];
}

function section(title, rows) {
  return rows.length > 0 && el("section", el("h2.label", title), el("ul.card.rows", rows));
}

function appRow({ title, words, remedy }) {
  const lines = [el("p", quoted(words)), remedy && el("p.aside", quoted(remedy))];
  return el("li.row", el("div.what", el("strong", title), lines));
}

function permissionRow(profile, { effect, match, words }, reload) {
  async function withdraw() {
    await api("withdraw", { profile, effect, match });
    toast("Taken back.");
    await reload();
    document.querySelector("main").focus({ preventScroll: true });
  }
  return el("li.row", el("span.what.permission", words), button("plain.weighty", "Take back", withdraw));
}
