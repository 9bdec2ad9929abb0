import { badge, h, note, panel, table } from "../dom.js";
import { api } from "./api.js";
import { button, choice, confirmed, field, form, go, submit } from "./controls.js";
import * as format from "./format.js";
import { interval, measure } from "./plots.js";

const METRICS = { impressions: "Impressions", clicks: "Clicks", revenue: "Revenue" };
const NO_CARD = "no card";

export async function test(parameters) {
  const asked = parameters.get("experiment");
  const [report, running, releases] = await Promise.all([
    api("GET", `report?${new URLSearchParams(asked ? { experiment: asked } : {})}`),
    api("GET", "experiment"),
    api("GET", "releases"),
  ]);
  const others = report.experiments.filter((name) => name !== report.experiment?.name);
  const open = (name) => button(name, () => go("test", { experiment: name }));
  return [
    h("h1", {}, "A/B test"),
    note("Each shopper stays in one arm. The first arm is the control that the others are compared with."),
    report.experiment && results(report.experiment, report.level),
    running && setUp(running),
    !running && starter(releases, report.experiments),
    others.length && panel("Other tests", h("div", { class: "row" }, others.map(open))),
  ];
}

function setUp({ name, arms }) {
  const total = arms.reduce((sum, arm) => sum + arm.weight, 0);
  const gets = ({ card, release }) => (release ? `Release ${release}` : "The active release") + (card ? "" : ", without a card");
  return panel(
    `How “${name}” is set up`,
    table(["Arm", "Share of shoppers", "Gets"], arms.map((arm) => [h("b", {}, arm.name), format.percent(arm.weight / total), gets(arm)])),
    arms.some((arm) => arm.release) && note("An arm with a release of its own keeps it, whichever release is activated or rolled back."),
  );
}

function results({ name, running, first_card, last_card, arms, verdict, warnings }, level) {
  const stop = confirmed("Stop the test", `Stop “${name}”? Every shopper then gets the active release’s card.`, () => api("DELETE", `experiment?${new URLSearchParams({ name })}`));
  const row = (arm) => [
    h("b", {}, arm.name),
    format.count(arm.shoppers),
    ...arm.figures.map((figure) => format.amount(figure.per_shopper)),
    arm.tap_rate ? [format.percent(arm.tap_rate.value), " ", h("span", { class: "note" }, `(${format.range(arm.tap_rate, format.percent)})`)] : "–",
  ];
  const perShopper = Object.values(METRICS).map((metric) => `${metric} per shopper`);
  return [
    panel(
      null,
      h("div", { class: "spread" }, h("h2", {}, name, " ", running ? badge("running", "good") : badge("stopped", "quiet")), running && stop),
      first_card && note(`Cards from ${format.time(first_card)} to ${format.time(last_card)}.`),
      h("p", { class: "verdict" }, verdict),
      warnings.map((warning) => note(warning)),
      table(["Arm", "Shoppers", ...perShopper, "Tap rate"], arms.map(row)),
    ),
    arms.length > 1 && lifts(arms, level),
  ].filter(Boolean);
}

function lifts([control, ...others], level) {
  const bounds = others.flatMap((arm) => arm.figures).flatMap(({ lift }) => (lift ? [-lift.low, lift.high] : []));
  const reach = Math.max(0.01, ...bounds);
  const plot = (arm, { lift, finding }) =>
    measure(
      arm.name,
      [lift && h("b", {}, format.change(lift.value), " "), badge(finding, { higher: "good", lower: "bad" }[finding] ?? "quiet")],
      lift && [interval(lift, reach, finding), note(format.range(lift, format.change))],
    );
  const column = ({ metric }, place) =>
    h("div", {}, h("h3", {}, `${METRICS[metric]} per shopper`), others.map((arm) => plot(arm, arm.figures[place])));
  return panel(
    `Lift over “${control.name}”`,
    h("div", { class: "columns" }, control.figures.map(column)),
    note(`The intervals hold together at ${100 * level}%, however often you look. One that crosses the dashed line, which is no change, shows no difference.`),
  );
}

function starter(releases, taken) {
  const gets = [[NO_CARD, "No card"], ["", "The active release’s card"], ...releases.map(({ id }) => [id, `The card of release ${id}`])];
  const arm = (name, given) =>
    h(
      "div",
      { class: "fields" },
      field("Arm", "arm", { value: name, required: true }),
      choice("Gets", "gets", gets, given),
      field("Weight", "weight", { type: "number", value: 1, min: 0.001, max: 1000, step: "any", required: true }),
    );
  const arms = h("div", {}, arm("control", NO_CARD), arm("card", ""));
  const start = async (values) => {
    const name = values.get("name");
    if (taken.includes(name)) throw new Error("An earlier test has this name.");
    const [names, given, weights] = ["arm", "gets", "weight"].map((it) => values.getAll(it));
    const described = names.map((name, n) => ({
      name,
      weight: Number(weights[n]),
      ...(given[n] === NO_CARD ? { card: false } : { release: given[n] || null }),
    }));
    await api("PUT", "experiment?replace=false", { name, arms: described });
    go("test", {});
  };
  return panel(
    "Start a test",
    form(
      start,
      h("div", { class: "row" }, field("Name of the test", "name", { required: true })),
      arms,
      h(
        "div",
        { class: "row" },
        submit("Start the test"),
        button("Add an arm", () => arms.append(arm("", ""))),
        button("Remove the last arm", () => arms.children.length > 2 && arms.lastChild.remove()),
      ),
    ),
  );
}
