// A question on top of the page, which leaves everything under it where it is.

import { el, fill } from "./dom.js";
import { button, problem } from "./parts.js";

/**
 * `work` runs when the owner agrees. If it fails, the dialog stays and says why. Without it there is only Close.
 * It is given a function that says whether the owner has cancelled since.
 */
export function confirmation(title, content, label, work) {
  const trouble = el("div", { role: "alert" });
  const cancel = button("plain", work ? "Cancel" : "Close", () => dialog.close());
  const agree = button("primary.weighty", label, () =>
    work(() => !dialog.open).then(
      () => dialog.close(),
      (error) => fill(trouble, problem(error)),
    ),
  );
  const body = el("div.stack.body", content);
  const buttons = el("div.buttons", cancel, work && agree);
  const dialog = el("dialog.card", { "aria-label": title }, el("h2", title), body, trouble, buttons);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  (body.querySelector("[autofocus]") ?? cancel).focus();
}
