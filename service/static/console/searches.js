import { h, note, panel, table } from "../dom.js";
import { api, segment } from "./api.js";
import { button, confirmed, go } from "./controls.js";
import * as format from "./format.js";

const SHOWN = 25;

export async function searches() {
  const [top, { waiting, approved }] = await Promise.all([api("GET", "searches"), api("GET", "phrases")]);
  return [
    h("h1", {}, "Searches"),
    note("What shoppers typed in the last 28 days. A search of fewer than five shoppers stays private."),
    listed("No results", top.filter((it) => !it.results)),
    listed("No clicks", top.filter((it) => it.results && !it.choosers)),
    listed("The commonest", top),
    panel(
      "Waiting for approval",
      note("No item has the words of these searches, so they are not suggested until you agree or regular shoppers use them."),
      waiting.length ? table(["Phrase", "Shoppers", "Regulars", ""], waiting.map(applicant)) : note("There are none."),
    ),
    approved.length && panel("Approved", table(["Phrase", ""], approved.map(member))),
  ];
}

function listed(heading, found) {
  const row = ({ query, shoppers, choosers, results }) => [
    h("b", {}, query),
    format.count(shoppers),
    format.percent(choosers / shoppers),
    format.count(results),
    h(
      "div",
      { class: "row" },
      button("Try", () => go("try", { query }), { "aria-label": `Try ${query}` }),
      button("Add a synonym", () => go("rules", { synonym: query }), { "aria-label": `Add a synonym for ${query}` }),
    ),
  ];
  return panel(heading, found.length ? table(["Search", "Shoppers", "Clicked", "Results", ""], found.slice(0, SHOWN).map(row)) : note("There are none."));
}

const decision = (text, query, question, method) =>
  confirmed(text, question, () => api(method, `phrases/${segment(query)}`), { "aria-label": `${text} ${query}` });

const applicant = ({ query, shoppers, established }) =>
  [h("b", {}, query), format.count(shoppers), format.count(established), decision("Approve", query, `Let “${query}” be suggested?`, "PUT")];

const member = (query) => [h("b", {}, query), decision("Withdraw", query, `Withdraw the approval of “${query}”?`, "DELETE")];
