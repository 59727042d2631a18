// Choosing an agent's preset, folder and limits.

import { api } from "./api.js";
import { confirmation } from "./dialog.js";
import { el, fill } from "./dom.js";
import { button, notice, select, toast } from "./parts.js";
import { agentName, count, folderName } from "./words.js";

const PRESETS = {
  default: "Change, but ask before deleting",
  review: "Propose changes for me to review",
  "read-only": "Read only",
  "one-folder": "One folder",
  inbox: "Read everything, write in an inbox",
  "ask-first": "Ask before everything",
};
const OWN = "Rules of its own";

export function settingsCard(profile, settings, folders, reload) {
  const { preset, inbox, folder, limits, allow, mayWrite } = settings;
  const facts = [
    allow && `Limited to ${allow.join(", ")}`,
    inbox && `Its inbox is ${folderName(inbox)}`,
    folder ? `Kept to the folder ${folderName(folder)}` : "Not kept to one folder",
    limits.changedPerHour != null && `Asks after changing ${count(limits.changedPerHour, "note")} in an hour`,
    limits.emptiedPerHour != null && `Asks after emptying ${count(limits.emptiedPerHour, "note")} in an hour`,
  ];
  const rules = preset ? (PRESETS[preset] ?? preset) : OWN;
  const name = mayWrite ? rules : PRESETS["read-only"];
  const what = el("div.what", el("h2", name), el("p.aside", facts.filter(Boolean).join(" · ")));
  return el("section.card.row", what, button("plain", "Choose rules…", () => edit(profile, settings, folders, reload)));
}

function edit(profile, { preset, presets, inbox, folder, limits, revision }, folders, reload) {
  const field = (label, control) => el("label.field", label, control);
  const folderInput = (value, placeholder) => el("input", { value, placeholder, list: "folders" });
  const limitInput = (value) => el("input", { type: "number", min: 0, step: 1, value, placeholder: "No limit" });
  const [inboxInput, keptInput] = [folderInput(inbox, "Inbox"), folderInput(folder, "Every folder")];
  const [changed, emptied] = [limits.changedPerHour, limits.emptiedPerHour].map(limitInput);
  const [about, inboxField] = [el("div.stack"), field("Inbox folder", inboxInput)];
  const options = Object.keys(presets).map((name) => [name, PRESETS[name] ?? name]);
  const menu = select("What it may do", preset ? options : [["", OWN], ...options], preset ?? "", describe);

  function describe() {
    const replaces = !preset && menu.value && "This replaces its own rules, and all that you have always allowed.";
    fill(about, el("p.aside", presets[menu.value] ?? "They stay as they are."), replaces && notice("amber", replaces));
    inboxField.hidden = menu.value !== "inbox";
  }

  async function save() {
    if (!changed.validity.valid || !emptied.validity.valid) throw new Error("A limit must be a whole number, or empty.");
    const [changedPerHour, emptiedPerHour] = [changed, emptied].map(({ value }) => (value ? Number(value) : null));
    const chosen = { preset: menu.value || null, folder: keptInput.value, inbox: inboxInput.value };
    await api("settings", { profile, revision, ...chosen, limits: { changedPerHour, emptiedPerHour } });
    toast("Saved. It holds from the agent's next call.");
    await reload();
  }

  describe();
  const content = [
    field("What it may do", menu),
    about,
    inboxField,
    field("Keep it to the folder", keptInput),
    el("div.pair", field("Notes it may change in an hour", changed), field("Notes it may empty in an hour", emptied)),
    el("datalist", { id: "folders" }, folders.map((path) => el("option", { value: path }))),
  ];
  confirmation(`Rules for ${agentName(profile)}`, content, "Save", save);
}
