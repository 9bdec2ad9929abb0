// Why a query or an item was offered, in words.

import { h, table } from "../dom.js";
import * as format from "./format.js";

const PATHS = {
  U2I2Q: "Searches for it lead to this item",
  U2I2S2Q: "It is searched for in this item’s topic",
  U2I2C2Q: "It is searched for in this item’s category",
  after_item: "Others went on to it after this item",
  after_query: "Others searched for it after this search",
  own_query: "The shopper’s own earlier search",
  own_item: "The shopper’s own item",
  likely_next: "It is likely to come next",
  same_order: "It is ordered with this item",
  same_shoppers: "This item’s shoppers chose it too",
  like_item: "It is like this item",
  trending: "Popular now",
  pinned: "Pinned by a rule",
  words: "It has the query’s words",
  chosen: "Shoppers chose it under this query or a similar one",
  meaning: "It is close to the query in meaning",
  code: "The query is its id or barcode",
};

function why({ path, actions }) {
  const step = (it) => h("div", { class: "note" }, `${it.action}: ${it.title ?? it.item_id ?? it.query ?? "a rare search"}`);
  return [PATHS[path] ?? path, actions.map(step)];
}

export const cardTable = (suggestions) =>
  table(["Suggestion", "Score", "Why"], suggestions.map((it) => [h("b", {}, it.query), it.score.toFixed(3), why(it.because)]));

export function itemTable(items) {
  const row = (it) => [it.title, h("code", {}, it.item_id), it.price === null ? "–" : format.amount(it.price), why(it.because)];
  return items.length ? table(["Item", "Id", "Price", "Why"], items.map(row)) : h("p", {}, "There are no items.");
}
