import { badge, h, note, panel, table } from "../dom.js";
import { api, segment } from "./api.js";
import { button, choice, confirmed, field, form, go, submit } from "./controls.js";
import * as format from "./format.js";

const KINDS = [["block", "Block: never offer it"], ["pin", "Pin: put it first"], ["boost", "Boost: multiply its odds"], ["bury", "Bury: put it last"], ["synonyms", "Synonyms: these mean the same"]];
const TARGETS = { brand: "Brand", category: "Category", after_item_id: "Only after item", after_category: "Only after category" };

export async function rules(parameters) {
  const [all, idle] = (await Promise.all([api("GET", "rules"), api("GET", "idle-rules")])).map((it) => new Map(Object.entries(it)));
  const query = parameters.get("synonym");
  const edited = all.has(parameters.get("edit")) ? parameters.get("edit") : null;
  return [
    h("h1", {}, "Rules"),
    note("A rule with only a query is about the card. With an item id, a brand or a category it is about those items: in that query’s results, or everywhere."),
    editor(edited, all.get(edited) ?? (query ? { kind: "synonyms", query } : {})),
    panel("All rules", all.size ? table(["Name", "Rule", "Query", "Items", "When", ""], [...all].map(([name, rule]) => row(name, rule, idle.get(name)))) : note("There are none.")),
  ];
}

function row(name, rule, whyIdle) {
  const { kind, factor, query, item_id, synonyms, starts, ends } = rule;
  const targets = Object.entries(TARGETS).map(([key, label]) => rule[key] && `${label}: ${rule[key]}`);
  const dates = [starts && `from ${format.time(starts)}`, ends && `until ${format.time(ends)}`].filter(Boolean);
  const untimely = starts && new Date(starts) > new Date() ? "not yet" : ends && new Date(ends) <= new Date() && "ended";
  return [
    h("b", {}, name),
    badge(kind === "boost" ? `boost ×${factor}` : kind, { block: "bad", pin: "good" }[kind]),
    [query, synonyms?.join(", ")].filter(Boolean).join(" → "),
    [item_id, ...targets].filter(Boolean).join("; "),
    whyIdle ? [badge("no effect", "bad"), note(whyIdle)] : [dates.join(" ") || "always", " ", untimely && badge(untimely, "quiet")],
    h(
      "div",
      { class: "row" },
      button("Edit", () => go("rules", { edit: name }), { "aria-label": `Edit ${name}` }),
      confirmed("Delete", `Delete the rule “${name}”?`, () => api("DELETE", `rules/${segment(name)}`), { "aria-label": `Delete ${name}` }),
    ),
  ];
}

// A datetime-local input holds the browser's own time, without a zone.
function asLocal(iso) {
  const moment = new Date(iso);
  return new Date(moment - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16);
}

function editor(edited, rule) {
  const save = async (values) => {
    const { name, ...given } = Object.fromEntries([...values].map(([key, value]) => [key, value.trim()]).filter(([, value]) => value));
    for (const limit of ["starts", "ends"]) {
      // The input shows whole minutes, so a time that was left alone is sent as it was.
      given[limit] &&= rule[limit] && given[limit] === asLocal(rule[limit]) ? rule[limit] : new Date(given[limit]).toISOString();
    }
    given.synonyms &&= given.synonyms.split(",").map((phrase) => phrase.trim());
    await api("PUT", `rules/${segment(edited ?? name)}?replace=${Boolean(edited)}`, given);
    go("rules", {});
  };
  const date = (label, name) => field(label, name, { type: "datetime-local", value: rule[name] && asLocal(rule[name]) });
  const factor = field("Factor", "factor", { type: "number", value: rule.factor ?? 2, min: 0.001, max: 1000, step: "any", disabled: rule.kind !== "boost" });
  const kind = choice("Kind", "kind", KINDS, rule.kind);
  kind.addEventListener("change", ({ target }) => (factor.control.disabled = target.value !== "boost"));
  if (edited) scrollTo(0, 0);
  return panel(
    edited ? "Edit a rule" : "Add a rule",
    form(
      save,
      h(
        "div",
        { class: "fields" },
        field("Name", "name", { value: edited, readonly: !!edited, required: true, pattern: " *[^\\/ ][^\\/]*", title: "Any text without a slash" }),
        kind,
        field("Query", "query", { value: rule.query }),
        field("Item id", "item_id", { value: rule.item_id }),
        ...Object.entries(TARGETS).map(([key, label]) => field(label, key, { value: rule[key] })),
        field("Synonyms, with commas", "synonyms", { value: rule.synonyms?.join(", ") }),
        factor,
        date("Starts", "starts"),
        date("Ends", "ends"),
      ),
      h("div", { class: "row" }, submit("Save the rule"), edited && button("Cancel", () => go("rules", {}))),
    ),
  );
}
