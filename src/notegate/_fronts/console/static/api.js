// Talking to the console's server, with this launch's token.

const tabs = new BroadcastChannel("token");
const TAB_PATIENCE = 300;
let token = sessionStorage.getItem("token");

function keep(value) {
  token = value;
  sessionStorage.setItem("token", value);
}

/** Take the token out of the address. A link opened in a new tab has none, and asks the console's other tabs. */
export async function findToken() {
  if (location.hash.startsWith("#token=")) {
    keep(encodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "#/approvals");
  }
  if (location.hash.startsWith("#ticket=")) {
    // A console that opens by itself gives a ticket, which is exchanged for the token once.
    const ticket = encodeURIComponent(location.hash.slice("#ticket=".length));
    history.replaceState(null, "", "#/approvals");
    await api("enter", {}, ticket).then((result) => keep(result.token), () => {});
  }
  if (token) return;
  await new Promise((resolve) => {
    tabs.addEventListener("message", ({ data }) => data && resolve(keep(data)), { once: true });
    tabs.postMessage(null);
    setTimeout(resolve, TAB_PATIENCE);
  });
}

tabs.addEventListener("message", ({ data }) => data === null && token && tabs.postMessage(token));

export class Problem extends Error {
  constructor({ code, message, hint }, status) {
    super(message);
    Object.assign(this, { code, hint, status });
  }
}

export async function api(route, input = {}, bearer = token) {
  let response, envelope;
  try {
    const headers = { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" };
    response = await fetch(`/api/${route}`, { method: "POST", headers, body: JSON.stringify(input) });
    envelope = await response.json();
  } catch {
    const hint = "Run “notegate ui” again. Your agents' rules still apply, and their questions wait for you.";
    const problem = new Problem({ code: "unavailable", message: "The console has stopped.", hint });
    throw Object.assign(problem, { isLost: true });
  }
  if (!envelope.ok) throw new Problem(envelope.error, response.status);
  return envelope.result;
}

/** Tell the server that a page is open, so that it opens no other. One tab does it, since connections are few. */
export function stayPresent() {
  navigator.locks.request("presence", () => api("presence").catch(() => {})).then(() => setTimeout(stayPresent, 1000));
}

/** For a view that loads again and again: an answer that a later request has overtaken never arrives. */
export function latestOnly() {
  let latest = 0;
  return async (route, input) => {
    const mine = ++latest;
    const [outcome] = await Promise.allSettled([api(route, input)]);
    if (mine !== latest) return new Promise(() => {});
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  };
}

/** Load a view, and again when the owner comes back to it. It is drawn anew only if it has changed. */
export function keptCurrent(route, input, show, fail) {
  let shown;
  function draw(result) {
    const earlier = shown;
    shown = JSON.stringify(result);
    if (shown !== earlier) return show(result);
  }
  const load = () => api(route, input).then(draw).catch((error) => {
    shown = undefined;
    fail(error);
  });
  load();
  return (_, { isBack } = {}) => isBack && load();
}
