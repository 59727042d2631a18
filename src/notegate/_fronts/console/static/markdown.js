// A rendered note, built from the server's tree. Only these elements can come of it, and none loads an address.

import { api } from "./api.js";
import { address, el } from "./dom.js";

const TAGS = /^(p|div|span|blockquote|pre|code|[uo]l|li|em|strong|s|sup|mark|br|hr|h[2-6]|table|t[rdh]|details|summary)$/;
const WEB = /^(https?:\/\/|mailto:|zotero:\/\/(select|open-pdf)\/|obsidian:\/\/open\?)/i;
const CLICK_TO_OPEN = { target: "_blank", rel: "noopener noreferrer" };

export function build(node) {
  // As a node, it keeps its direction marks. They reach no further than their paragraph.
  if (typeof node === "string") return new Text(node);
  const { tag, children = [], to, start } = node;
  const name = tag.split(".")[0];
  if (name === "img") return image(to.image, children.filter((child) => typeof child === "string").join(""));
  const inside = children.map(build);
  if (name === "a") return link(to, inside);
  const open = name === "details" && !tag.endsWith(".folded");
  const element = el(TAGS.test(name) ? tag : "span", { start, open, dir: /^(p|li|h\d)$/.test(name) && "auto" }, inside);
  return name === "table" ? el("div.scrolls", element) : element;
}

export function link(to, inside) {
  if (!to) return el("span.dead", { title: "Nothing in your notes has this name" }, inside);
  const { view, url = "", ...parameters } = to;
  if (view) return el("a", { href: address(view, parameters) }, inside);
  if (WEB.test(url)) return el("a.outside", { href: url, title: url, ...(/^http/i.test(url) && CLICK_TO_OPEN) }, inside.length ? inside : url);
  return el("span.raw", inside);
}

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearby.unobserve(target);
      api("image", { path: target.title }).then(
        ({ image }) => (target.src = image),
        (error) => target.replaceWith(el("span.dead", { title: error.message }, target.title)),
      );
    }
  },
  { rootMargin: "100%" },
);

/** Obsidian takes a label such as `300` or `text|300x200` as the width. */
function image(path, label) {
  const [, alt, width] = /^(.*?)(?:(?:^|\|)(\d+)(?:x\d+)?)?$/s.exec(label);
  const element = el("img", { alt: alt || path, title: path, width });
  nearby.observe(element);
  return element;
}
