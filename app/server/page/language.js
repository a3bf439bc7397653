// The page's own words, numbers and dates, in the reader's language.

import { byId } from "./dom.js";
import en from "./english.js";
import pt from "./portuguese.js";
import { device } from "./storage.js";

const LANGUAGES = { en, pt };
const browserLocale = (code) => navigator.languages.find((locale) => code.includes(locale.slice(0, 2)));

let language = device.get("language") ?? browserLocale(["en", "pt"])?.slice(0, 2) ?? "en";
export let words = LANGUAGES[language];

/** For what is said in the question's language, whichever the reader's is. */
export const wordsIn = (code) => LANGUAGES[code] ?? en;

const locale = () => browserLocale([language]) ?? language;

export const number = (value, digits = 0) => value.toLocaleString(locale(), { maximumFractionDigits: digits });

export const duration = (ms) => (ms < 1 ? "<1 ms" : ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000, 1)} s`);

export const moment = (text) => new Date(text).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

/** An ISO day for reading. Anything else stays as it is. */
export function day(text) {
  const date = new Date(/^\d{4}-\d\d-\d\d$/.test(text) ? text : NaN);
  return isNaN(date) ? String(text) : date.toLocaleDateString(locale(), { dateStyle: "medium", timeZone: "UTC" });
}

export const fieldName = (name) => name.replaceAll("_", " ");

/** Calls `listener` now, and after each change of language. */
export function withLanguage(listener) {
  document.addEventListener("language", listener);
  listener();
}

withLanguage(() => {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = words[node.dataset.text];
  for (const node of document.querySelectorAll("[data-label]")) node.ariaLabel = node.title = words[node.dataset.label];
  for (const node of document.querySelectorAll("[data-placeholder]")) node.placeholder = words[node.dataset.placeholder];
  const other = language === "en" ? "pt" : "en";
  Object.assign(byId("language"), { lang: other, textContent: LANGUAGES[other].name });
});

byId("language").addEventListener("click", ({ currentTarget }) => {
  language = currentTarget.lang;
  words = LANGUAGES[language];
  device.set("language", language);
  document.dispatchEvent(new Event("language"));
});
