// What an empty conversation shows.

import { suggest } from "./composer.js";
import { element, icon } from "./dom.js";
import { words } from "./language.js";

export function welcome({ sources, has_model }, reload) {
  if (!sources.length) {
    return [
      element("h2", {}, words.empty_headline),
      element("p", { class: "lead" }, words.empty_lead),
      element("pre", {}, words.empty_command),
      element("button", { class: "outlined", onclick: reload }, words.check_again),
    ];
  }
  const group = (title, items) => [element("h3", { class: "eyebrow" }, title), element("ul", {}, items.map((item) => element("li", {}, item)))];
  const starter = (text) => element("button", { class: "outlined", onclick: () => suggest(text) }, `${text.trim()}…`);
  return [
    element("h2", {}, words.headline),
    element("p", { class: "lead" }, words.lead),
    group(words.answers_from, sources.map((source) => [icon(source), words.sources[source]])),
    sources.includes("docs") && group(words.start_with, words.starters.map(starter)),
    !has_model && element("p", { class: "hint" }, words.no_model),
  ];
}
