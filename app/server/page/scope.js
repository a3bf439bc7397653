// The filters and the as-of date. `scope` is in the very form that /ask takes.

import { byId, element, fill, icon } from "./dom.js";
import { day, fieldName, number, say, withLanguage, words } from "./language.js";
import { tab } from "./storage.js";

const dialog = byId("scope");
let scope = tab.get("scope") ?? { filters: {} };
let [fields, hasDatabases] = [[], false];

export const currentScope = () => scope;

export function offerFields(info) {
  [fields, hasDatabases] = [info.fields, info.sources.some((source) => source !== "docs")];
  drawActive();
}

/** A label for each filter and for the date. A filter's also has the `name` of its field. */
export function describe({ filters = {}, as_of }) {
  const limits = Object.entries(filters).map(([name, condition]) => {
    const bound = (word, value) => value !== undefined && `${word} ${valueName(value)}`;
    const range = [bound(words.from, condition.$gte), bound(words.to, condition.$lte)].filter(Boolean).join(" ");
    return { name, label: `${fieldName(name)}: ${range || condition.map(valueName).join(", ")}` };
  });
  return as_of ? [{ label: `${words.as_of} ${day(as_of)}` }, ...limits] : limits;
}

function valueName(value) {
  if (typeof value === "boolean") return words.booleans[value];
  return typeof value === "number" && value > 9999 ? number(value, 20) : day(value); // a year has no comma
}

function change(changes) {
  tab.set("scope", (scope = { ...scope, ...changes }));
  drawActive();
}

function setFilter(name, condition = []) {
  const entries = Object.entries({ ...scope.filters, [name]: condition });
  change({ filters: Object.fromEntries(entries.filter(([, kept]) => Object.keys(kept).length)) });
}

function drawActive() {
  const total = Object.keys(scope.filters).length;
  const label = (id, text, isActive) => {
    byId(id).querySelector("span").textContent = text;
    byId(id).classList.toggle("active", isActive);
  };
  label("open-filters", total ? `${words.filters} · ${total}` : words.filters, total > 0);
  label("open-date", scope.as_of ? day(scope.as_of) : words.today, Boolean(scope.as_of));
  byId("open-date").title = words.as_of;
  const chip = ({ name, label }) => {
    const onclick = () => {
      if (name) setFilter(name);
      else change({ as_of: undefined });
      byId("open-filters").focus();
    };
    const attributes = { type: "button", class: "active", "aria-label": say("remove", { limit: label }), onclick };
    return element("button", attributes, element("span", {}, label), icon("close"));
  };
  const caveat = total > 0 && hasDatabases && element("p", { class: "hint" }, words.documents_only);
  fill(byId("active"), describe(scope).map(chip), caveat);
}

function drawForm() {
  byId("as-of").value = scope.as_of ?? "";
  const hint = fields.length ? [words.filters_hint, hasDatabases && ` ${words.documents_only}`] : words.no_fields;
  fill(byId("filters-hint"), hint);
  const fieldset = (field) => {
    const inputs = ["text", "boolean"].includes(field.kind) ? choices(field) : range(field);
    return element("fieldset", {}, element("legend", { class: "legend" }, fieldName(field.name)), inputs);
  };
  fill(byId("fields"), fields.map(fieldset));
}

function choices({ name, values }) {
  const picked = () => (Array.isArray(scope.filters[name]) ? scope.filters[name] : []);
  const choice = (value) => {
    const onchange = ({ target }) =>
      setFilter(name, target.checked ? [...picked(), value] : picked().filter((other) => other !== value));
    const box = element("input", { type: "checkbox", checked: picked().includes(value), onchange });
    return element("label", {}, box, valueName(value));
  };
  const inOrder = values.toSorted((one, other) => String(one).localeCompare(other, undefined, { numeric: true }));
  return element("div", { class: "choices" }, inOrder.map(choice));
}

function range({ name, kind }) {
  const bound = (word, operator) => {
    const oninput = ({ target: { value } }) => {
      const { [operator]: _, ...other } = scope.filters[name] ?? {};
      setFilter(name, value ? { ...other, [operator]: kind === "date" ? value : Number(value) } : other);
    };
    const typed = kind === "date" ? { type: "date", max: "9999-12-31" } : { type: "number", step: "any" };
    return element("label", {}, word, element("input", { ...typed, value: scope.filters[name]?.[operator], oninput }));
  };
  return element("div", { class: "range" }, bound(words.from, "$gte"), bound(words.to, "$lte"));
}

function open(start) {
  drawForm();
  dialog.showModal();
  dialog.querySelector(start)?.focus();
}

byId("open-filters").addEventListener("click", () => open("#fields input"));
byId("open-date").addEventListener("click", () => open("#as-of"));
byId("as-of").addEventListener("input", ({ target }) => change({ as_of: target.value || undefined }));
byId("clear").addEventListener("click", () => {
  change({ filters: {}, as_of: undefined });
  drawForm();
});
dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  dialog.close();
});
withLanguage(drawActive);
