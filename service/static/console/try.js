import { h, note, panel } from "../dom.js";
import { api, segment } from "./api.js";
import { field, form, go, submit } from "./controls.js";
import * as format from "./format.js";
import { cardTable, itemTable } from "./reasons.js";

export async function tryIt(parameters) {
  const [query, item] = ["query", "item"].map((name) => parameters.get(name)?.trim());
  const ask = (label, name, value, action) =>
    form((values) => go("try", values), h("div", { class: "row" }, field(label, name, { value, required: true }), submit(action)));
  return [
    h("h1", {}, "Try it"),
    note("See what a new shopper would get, with today’s rules and stock. It leaves no trace in the log."),
    panel(null, ask("Query", "query", query, "Search"), ask("Item id", "item", item, "Open the item")),
    query && (await results(query)),
    item && (await around(item)),
  ];
}

async function results(query) {
  const { items, total, corrected_query } = await api("POST", "recommendations", { query });
  return panel(`${format.counted(total, "result")} for “${corrected_query ?? query}”`, itemTable(items));
}

async function around(item_id) {
  const item = await api("GET", `items/${segment(item_id)}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  if (!item) return panel(null, "The catalogue has no item with this id.");
  const [card, similar, together] = await Promise.all([
    api("POST", "preview", { history: [{ action: "click", item_id }] }),
    ...["similar", "together"].map((kind) => api("POST", "related", { item_ids: [item_id], kind })),
  ]);
  return [
    panel(`The card after ${item.title ?? item_id}`, card.suggestions.length ? cardTable(card.suggestions) : h("p", {}, card.reason)),
    panel("Alternatives", itemTable(similar.items)),
    panel("What goes with it", itemTable(together.items)),
  ];
}
