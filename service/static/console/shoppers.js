import { badge, h, note, panel, table } from "../dom.js";
import { api, segment } from "./api.js";
import { field, form, go, submit } from "./controls.js";
import * as format from "./format.js";

const NEWEST = 30;
const PATHS = {
  U2I2Q: "Searches for it lead to this item",
  U2I2S2Q: "It is searched for in this item’s topic",
  U2I2C2Q: "It is searched for in this item’s category",
  after_item: "Others searched for it after this item",
  after_query: "Others searched for it after this search",
  own_query: "The shopper’s own earlier search",
  trending: "Popular now",
};

export async function shoppers(parameters) {
  const id = parameters.get("id");
  const input = field("Shopper id", "id", { value: id, required: true, maxlength: 256, autofocus: !id });
  return [
    h("h1", {}, "Shoppers"),
    note("See the card that a shopper would get now, and why. Looking leaves no trace in the log."),
    panel(null, form((values) => go("shoppers", values), h("div", { class: "row" }, input, submit("Look up")))),
    id && (await about(id)),
  ];
}

async function about(user_id) {
  const [card, held] = await Promise.all([api("POST", "preview", { user_id }), api("GET", `users/${segment(user_id)}`)]);
  const actions = history(held);
  const ids = actions.map((it) => it.item_id).filter(Boolean);
  const { items } = await api("POST", "recommendations", { item_ids: ids });
  const titles = new Map(items.map((it) => [it.item_id, it.title]));
  const row = (it) => [format.time(it.timestamp), it.action, it.title ?? titles.get(it.item_id) ?? it.item_id, it.query];
  return [
    panel(
      ["Their card ", card.show ? badge("a good moment to show it", "good") : badge("held back for now", "quiet")],
      note(`From release ${card.release}.`, card.arm && ` In the arm “${card.arm}”.`, card.degraded && " The store is down, so their newest actions are missing."),
      card.reason && h("p", {}, card.reason),
      card.suggestions.length > 0 && table(["Suggestion", "Score", "Why"], card.suggestions.map(explained)),
    ),
    panel(
      "Their newest actions",
      note(`The log holds ${format.count(held.events.length)} events and ${format.count(held.cards.length)} cards of theirs, and the release ${format.count(held.trained_on.length)} actions.`),
      actions.length ? table(["When", "Action", "Item", "Query"], actions.map(row)) : h("p", {}, "Nothing is known of this shopper."),
    ),
  ];
}

function explained({ query, score, source, because }) {
  const step = (it) => h("div", { class: "note" }, `${it.action}: ${it.title ?? it.item_id ?? it.query}`);
  const why = source === "pinned" ? "Pinned by a rule" : [PATHS[because.path] ?? because.path, because.actions.map(step)];
  return [h("b", {}, query), score.toFixed(3), why];
}

// An action that was trained on is in the log too, unless it came from the shop's files.
function history({ events, trained_on }) {
  const identity = (it) => `${it.action} ${Date.parse(it.timestamp)}`;
  const logged = new Set(events.map(identity));
  return [...trained_on.filter((it) => !logged.has(identity(it))), ...events]
    .filter((it) => it.action !== "shown")
    .sort((a, b) => Date.parse(a.timestamp) - Date.parse(b.timestamp))
    .slice(-NEWEST)
    .reverse();
}
