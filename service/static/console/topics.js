import { badge, h, note, panel, table } from "../dom.js";
import { api } from "./api.js";
import * as format from "./format.js";

export async function topics() {
  const { release, topics: roots } = await api("GET", "topics");
  const heading = [h("h1", {}, "Topics"), note(`How release ${release} groups the catalogue, with the number of items in each group.`)];
  if (!roots.length) return [...heading, panel(null, "There are no topics: the data has no text.")];

  const detail = h("div", { "aria-live": "polite" }, await described(roots[0]));
  const choose = async (topic, element) => {
    tree.querySelector("[aria-current]")?.removeAttribute("aria-current");
    element.ariaCurrent = true;
    const content = await described(topic);
    if (element.ariaCurrent) detail.replaceChildren(content);
  };
  const node = (topic) => {
    const isFirst = topic === roots[0];
    const label = h(
      topic.children.length ? "summary" : "button",
      { onclick: () => choose(topic, label), "aria-current": isFirst && "true" },
      topic.label,
      " ",
      h("span", { class: "note" }, format.count(topic.size)),
    );
    return h("li", {}, topic.children.length ? h("details", { open: isFirst }, label, list(topic.children)) : label);
  };
  const list = (found) => h("ul", {}, found.map(node));
  const tree = h("section", { class: "panel tree", "aria-label": "The topic tree" }, list(roots));
  return [...heading, h("div", { class: "browser" }, tree, detail)];
}

async function described({ id }) {
  const { label, size, queries, items } = await api("GET", `topics/${id}`);
  const row = (item) => [item.title, h("code", {}, item.item_id), item.price === null ? "–" : format.amount(item.price)];
  return panel(
    label,
    note(`Topic ${id}, of ${format.counted(size, "item")}. These queries describe it:`),
    h("p", { class: "row" }, queries.map((query) => badge(query))),
    table(["Most typical items", "Id", "Price"], items.map(row)),
  );
}
