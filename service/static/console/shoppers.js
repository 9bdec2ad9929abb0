import { badge, h, note, panel, table } from "../dom.js";
import { api, segment } from "./api.js";
import { button, confirmed, field, form, go, submit } from "./controls.js";
import * as format from "./format.js";
import { cardTable } from "./reasons.js";

const NEWEST = 30;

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
  const path = `users/${segment(user_id)}`;
  const [card, held, test] = await Promise.all([api("POST", "preview", { user_id }), api("GET", path), api("GET", "experiment")]);
  const actions = history(held);
  const titles = await titlesOf(actions.filter((it) => it.item_id && !it.title).map((it) => it.item_id));
  const row = (it) => [
    format.time(it.timestamp),
    it.action,
    it.title ?? titles.get(it.item_id) ?? it.item_id,
    it.query ?? (it.action === "search" && h("span", { class: "note" }, "a rare search, whose text is not kept")),
  ];
  const withheld = test?.arms.find((arm) => arm.name === card.arm)?.card === false ? "no card in this arm" : "held back for now";
  return [
    panel(
      ["Their card ", card.show ? badge("a good moment to show it", "good") : badge(withheld, "quiet")],
      note(`From release ${card.release}.`, card.arm && ` In the arm “${card.arm}”.`, card.degraded && " The store is down, so their newest actions are missing."),
      card.reason && h("p", {}, card.reason),
      card.suggestions.length > 0 && cardTable(card.suggestions),
    ),
    panel(
      "Their newest actions",
      note(`The log holds ${format.counted(held.events.length, "event")} and ${format.counted(held.cards.length, "card")} of theirs, and the release ${format.counted(held.trained_on.length, "action")}.`),
      actions.length ? table(["When", "Action", "Item", "Query"], actions.map(row)) : h("p", {}, "Nothing is known of this shopper."),
      h(
        "div",
        { class: "row" },
        button("Export", async () => save(await api("GET", path))),
        confirmed("Delete", `Delete all that is held about “${user_id}”, and the ids merged with them? This cannot be undone.`, () => api("DELETE", path)),
      ),
    ),
  ];
}

// One by one, since a list would give each product as its best variant in stock.
async function titlesOf(ids) {
  const found = await Promise.allSettled([...new Set(ids)].map((id) => api("GET", `items/${segment(id)}`).then(({ title }) => [id, title])));
  return new Map(found.map((it) => it.value).filter(Boolean));
}

function save(held) {
  const href = URL.createObjectURL(new Blob([JSON.stringify(held, null, 2)], { type: "application/json" }));
  h("a", { href, download: "shopper.json" }).click();
  URL.revokeObjectURL(href);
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
