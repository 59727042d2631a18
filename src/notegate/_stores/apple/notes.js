// Run by `osascript -l JavaScript`. The request is JSON on standard input, so no user text is ever compiled.
// Every read of a property is one slow Apple Event, but reading it from a whole collection is only one too.
ObjC.import("Foundation");

const NO_SUCH_OBJECT = -1728;
const UNKNOWN = [NO_SUCH_OBJECT, -1719, -1700, -10000];

function run() {
  const input = $.NSFileHandle.fileHandleWithStandardInput.readDataToEndOfFile;
  const request = JSON.parse(ObjC.unwrap($.NSString.alloc.initWithDataEncoding(input, $.NSUTF8StringEncoding)));
  const progress = { acted: false };
  let reply;
  try {
    reply = { result: { list, look, texts, write }[request.op](Application("Notes"), request, progress) };
  } catch (error) {
    // Only the number: the wording is localised, and may name a note that the caller must not see.
    reply = { refused: error.refusal, error: error.errorNumber || -2700, acted: progress.acted };
  }
  return JSON.stringify(reply, wellFormed).replace(/[\u007f-\uffff]/g, escaped);
}

function wellFormed(key, value) {
  const surrogates = /[\ud800-\udbff][\udc00-\udfff]|[\ud800-\udfff]/g;
  return typeof value === "string" ? value.replace(surrogates, (found) => (found[1] ? found : "\ufffd")) : value;
}

function escaped(character) {
  return "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0");
}

function insist(condition, refusal) {
  if (!condition) throw { refusal };
}

// Null stands for "unknown", and is never taken for zero or for a default.
function orNull(read, errorNumbers = UNKNOWN) {
  try {
    return read();
  } catch (error) {
    if (errorNumbers.includes(error.errorNumber)) return null;
    throw error;
  }
}

function seconds(date) {
  return date ? Math.floor(date.getTime() / 1000) : 0;
}

function same(first, second) {
  return JSON.stringify(first) === JSON.stringify(second);
}

// Each bulk read is a snapshot of its own, and a sync can reorder the collection between two of them.
function columns(collection, read) {
  for (let attempt = 0; attempt < 3; attempt++) {
    const ids = collection.id();
    const lists = read(ids);
    if (lists.every((values) => values.length === ids.length) && same(ids, collection.id())) {
      return [...new Map(ids.map((id, index) => [id, [id, ...lists.map((values) => values[index])]])).values()];
    }
  }
  return insist(false, "unsettled");
}

// A deleted folder can linger as a reference that fails, and spoil the read of all folders with it.
function ofEachFolder(app, ids, read, errorNumbers = [NO_SUCH_OBJECT]) {
  return orNull(() => read(app.folders)) || ids.map((id) => orNull(() => read(app.folders.byId(id)), errorNumbers));
}

function parentsOf(app, accounts, folders) {
  // If one folder cannot list its subfolders, they would pass for top folders, so each is asked where it is.
  if (folders.some(([, , children]) => children === null)) {
    return new Map(folders.map(([id]) => [id, folderOf(app.folders.byId(id)) || insist(false, "unsettled")]));
  }
  // Collections of folders may be flattened, so a folder's parent is the smallest one that holds it.
  const holders = [...accounts, ...[...folders].sort((first, second) => second[2].length - first[2].length)];
  return new Map(holders.flatMap(([id, , children]) => children.map((child) => [child, id])));
}

function survey(app, withNotes) {
  const accounts = columns(app.accounts, () => [app.accounts.name(), app.accounts.folders.id()]);
  const found = columns(app.folders, (ids) => [
    ofEachFolder(app, ids, (folder) => folder.name()),
    ofEachFolder(app, ids, (folder) => folder.folders.id(), UNKNOWN),
    withNotes ? ofEachFolder(app, ids, (folder) => folder.notes.id()) : ids.map(() => []),
  ]).filter(([, name]) => name !== null);
  const parents = parentsOf(app, accounts, found);
  const folders = found.map(([id, name, , notes]) => ({ id, name, parent: parents.get(id) || "", notes: notes || [] }));
  return { accounts: accounts.map(([id, name]) => ({ id, name })), folders };
}

function described(app, tree) {
  const preferred = orNull(() => app.defaultAccount.id());
  const accounts = tree.accounts
    .map(({ id, name }) => ({ id, name, defaultFolder: orNull(() => app.accounts.byId(id).defaultFolder.id()) }))
    .sort((first, second) => (second.id === preferred) - (first.id === preferred));
  return { accounts, folders: tree.folders.map(({ id, name, parent }) => ({ id, name, parent })) };
}

function ancestry(tree, id) {
  const folder = tree.folders.find((candidate) => candidate.id === id);
  return folder ? [...ancestry(tree, folder.parent), folder] : [];
}

function folderOf(item) {
  return orNull(() => {
    const folder = item.container(); // chaining the two reads fails
    return folder && folder.id();
  });
}

// The one folder of each note. A smart folder lists notes that live elsewhere: one look for each folder tells.
function homes(app, tree) {
  const claims = new Map();
  for (const folder of tree.folders) {
    for (const id of new Set(folder.notes)) claims.set(id, [...(claims.get(id) || []), folder]);
  }
  const above = new Map(tree.folders.map((folder) => [folder, ancestry(tree, folder.parent)]));
  const isHome = new Map();
  const found = new Map();
  for (const [id, all] of claims) {
    let folders = all.filter((folder) => !all.some((other) => above.get(other).includes(folder)));
    if (folders.length > 1) {
      for (const folder of folders) {
        if (!isHome.has(folder)) isHome.set(folder, folderOf(app.notes.byId(id)) === folder.id);
      }
      folders = folders.filter((folder) => isHome.get(folder));
    }
    if (folders.length === 1) found.set(id, folders[0].id);
  }
  const lived = new Set(found.values());
  tree.folders = tree.folders.filter((folder) => isHome.get(folder) !== false || lived.has(folder.id));
  return found;
}

function list(app) {
  const tree = survey(app, true);
  const folders = homes(app, tree);
  const rows = columns(app.notes, () => [app.notes.name(), app.notes.modificationDate(), app.notes.passwordProtected()])
    .filter(([id]) => folders.has(id))
    .map(([id, title, date, locked]) => {
      return { id, title: title || "", folder: folders.get(id), modified: seconds(date), locked: locked !== false };
    });
  return { ...described(app, tree), rows };
}

// A protected note gives up its text once the user has unlocked it, so the flag decides, before and after.
function noteState(app, id, withBody) {
  const note = app.notes.byId(id);
  const isProtected = orNull(() => note.passwordProtected() !== false, [NO_SUCH_OBJECT]);
  if (isProtected === null) return null;
  const state = { id, title: note.name() || "", modified: seconds(note.modificationDate()), folder: folderOf(note) };
  if (isProtected) return { ...state, locked: true };
  const content = { text: note.plaintext() || "", html: withBody ? note.body() || "" : "" };
  return note.passwordProtected() === false ? { ...state, ...content, locked: false } : { ...state, locked: true };
}

function look(app, request) {
  const note = request.id ? noteState(app, request.id, request.body) : null;
  if (note && request.toChange) {
    note.attachments = orNull(() => app.notes.byId(note.id).attachments.length);
    note.shared = orNull(() => app.notes.byId(note.id).shared());
  }
  return { ...(request.tree ? described(app, survey(app, false)) : {}), note };
}

function texts(app, request) {
  const properties = ["passwordProtected", "modificationDate", "plaintext", "passwordProtected"];
  const read = (notes) => properties.map((property) => notes[property]());
  const rows = request.ids
    ? request.ids.map((id) => orNull(() => [id, ...read(app.notes.byId(id))], [NO_SUCH_OBJECT]))
    : columns(app.notes, () => read(app.notes));
  const open = rows.filter((row) => row && row[1] === false && row[4] === false);
  return Object.fromEntries(open.map(([id, , date, text]) => [id, [seconds(date), text || ""]]));
}

// What was approved must still be true: the names of the folders, and the note's place, lock and revision.
function recheck(app, request) {
  const tree = survey(app, false);
  for (const { id, account, names } of request.places) {
    const folders = ancestry(tree, id);
    const owner = folders.length ? folders[0].parent : id;
    insist(owner === account && same(folders.map((folder) => folder.name), names), "outdated");
  }
  if (request.to && request.to.make.length) {
    const { id, make } = request.to;
    const isTwin = (folder) => folder.parent === id && folder.name.toLowerCase() === make[0].toLowerCase();
    insist(!tree.folders.some(isTwin), "outdated");
  }
  if (request.note) {
    const expected = request.note;
    const note = app.notes.byId(expected.id);
    insist(orNull(() => note.passwordProtected(), [NO_SUCH_OBJECT]) === false, "outdated");
    insist(seconds(note.modificationDate()) === expected.modified, "outdated");
    insist(wellFormed("", note.name() || "") === expected.title, "outdated");
    insist(request.seen === null || wellFormed("", note.body() || "") === request.seen, "outdated");
    insist(folderOf(note) === expected.folder, "outdated");
  }
}

// Notes can fail to give the id of what it has just made in a nested folder. It exists, so it is never made again.
// A folder is found by its name. For a note the write fails as uncertain, and the applier finds it by its text.
function makeFolder(app, parent, name) {
  const before = new Set(parent.folders.id());
  const isOurs = (id) => !before.has(id) && app.folders.byId(id).name() === name;
  const made = orNull(() => app.make({ new: "folder", at: parent, withProperties: { name } }).id(), [NO_SUCH_OBJECT]);
  const id = made || parent.folders.id().find(isOurs);
  if (!id) throw { errorNumber: NO_SUCH_OBJECT };
  return app.folders.byId(id);
}

function write(app, request, progress) {
  recheck(app, request);
  progress.acted = true;
  let folder = request.to && (request.to.isAccount ? app.accounts : app.folders).byId(request.to.id);
  for (const name of request.to ? request.to.make : []) {
    folder = makeFolder(app, folder, name);
  }
  let id = request.note && request.note.id;
  if (id) {
    if (folder) app.move(app.notes.byId(id), { to: folder });
    if (request.html !== null) app.notes.byId(id).body = request.html;
    if (request.delete) app.delete(app.notes.byId(id));
  } else {
    id = app.make({ new: "note", at: folder, withProperties: { body: request.html } }).id();
  }
  return { id, note: orNull(() => noteState(app, id, request.html !== null)) };
}
