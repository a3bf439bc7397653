// What an empty conversation shows.

import { suggest } from "./composer.js";
import { element, icon } from "./dom.js";
import { words } from "./language.js";

export function welcome({ sources, has_model }, reload) {
  if (!sources.length) {
    return [
      element("h2", {}, words.emptyHeadline),
      element("p", { class: "lead" }, words.emptyLead),
      element("pre", {}, words.emptyCommand),
      element("button", { class: "outlined", onclick: reload }, words.checkAgain),
    ];
  }
  const group = (title, items) => [element("h3", { class: "eyebrow" }, title), element("ul", {}, items.map((item) => element("li", {}, item)))];
  const starter = (text) => element("button", { class: "outlined", onclick: () => suggest(text) }, `${text.trim()}…`);
  return [
    element("h2", {}, words.headline),
    element("p", { class: "lead" }, words.lead),
    group(words.answersFrom, sources.map((source) => [icon(source), words.sources[source]])),
    sources.includes("docs") && group(words.startWith, words.starters.map(starter)),
    !has_model && element("p", { class: "hint" }, words.noModel),
  ];
}
