import { badge, h, note, panel } from "../dom.js";
import { api, segment } from "./api.js";
import { confirmed } from "./controls.js";
import * as format from "./format.js";
import { bar, measure } from "./plots.js";

const TASKS = { suggest: "Suggestions: hit rate at 4", card: "Cards: next items named", recommend: "Items: NDCG at 10", for_you: "For you: NDCG at 10", together: "Bought together: NDCG at 10", cvr: "Conversion: AUC", ctr: "Clicks: AUC", intention: "When to ask: AUC" };

export async function releases() {
  const [all, serving] = await Promise.all([api("GET", "releases"), fetch("readyz", { cache: "no-store" }).then((it) => it.json())]);
  return [
    h("h1", {}, "Releases"),
    note("Newest first. Each was measured on its own last slice of time, so compare it with the baselines beside it."),
    all.map((it) => release(it, serving)),
  ];
}

function release({ id, active, trained_at, verdict, parent, metrics, lacking }, serving) {
  const refusal = serving.refused_releases[id];
  const standing = refusal ? badge("cannot serve", "bad") : active ? badge("active", "good") : id === serving.release && badge("serving", "good");
  const activate = confirmed("Activate", `Serve release ${id} to shoppers?`, () => api("POST", `releases/${segment(id)}/activate`), { "aria-label": `Activate ${id}` });
  return panel(
    null,
    h("div", { class: "spread" }, h("h2", {}, h("code", {}, id), " ", standing), !active && activate),
    note(`Trained ${format.time(trained_at)}`, parent && `, from ${parent}`, `: ${verdict}`),
    refusal && h("p", {}, refusal, active && ` Release ${serving.release} serves in its place.`),
    metrics && !Object.keys(metrics).length && note("It has no figures: too little had happened since the training before."),
    h("div", { class: "columns" }, Object.entries(metrics ?? {}).map(task)),
    Object.entries(lacking ?? {}).map(([model, why]) => note(h("b", {}, `No ${model} model: `), why)),
  );
}

function task([name, { cases, ...methods }]) {
  const scored = Object.entries(methods).filter(([, score]) => score !== null);
  return h(
    "div",
    {},
    h("p", {}, h("b", {}, TASKS[name] ?? name), " ", h("span", { class: "note" }, format.counted(cases, "case"))),
    scored.map(([method, score]) => measure(method, score.toFixed(3), bar(score, method === "maywant"))),
  );
}
