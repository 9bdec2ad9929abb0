// Shows the view that the address names. A view is an async function from parameters to elements.

import { h, note, panel } from "../dom.js";
import { api, key, KeyRefused } from "./api.js";
import { button, field, form, redraw, submit } from "./controls.js";
import { test } from "./experiment.js";
import { releases } from "./releases.js";
import { rules } from "./rules.js";
import { searches } from "./searches.js";
import { shoppers } from "./shoppers.js";
import { topics } from "./topics.js";
import { traffic } from "./traffic.js";
import { tryIt } from "./try.js";

const VIEWS = new Map(Object.entries({ traffic, test, shoppers, try: tryIt, searches, topics, rules, releases }));
const [main, nav, problem, signOut] = ["main", "nav", "#problem", "#sign-out"].map((it) => document.querySelector(it));
let latest;

function signIn() {
  const check = async (values) => {
    const given = values.get("key").trim();
    await api("GET", "experiment", undefined, given);
    key.set(given);
    redraw();
  };
  const content = panel(
    null,
    h("h1", {}, "Sign in"),
    note("The admin key is MAYWANT_ADMIN_KEY, or else in keys.json in the service’s home. It is kept until you close this tab."),
    form(check, field("Admin key", "key", { type: "password", required: true, autofocus: true }), submit("Sign in")),
  );
  return [h("div", { class: "sign-in" }, content)];
}

async function draw() {
  const [asked, parameters] = location.hash.slice(1).split("?");
  const name = VIEWS.has(asked) ? asked : "traffic";
  const turn = (latest = Symbol());
  nav.hidden = signOut.hidden = !key.get();
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  main.ariaBusy = true;
  let content = [panel(null, h("p", {}, "This section could not be loaded."), button("Try again", redraw))];
  try {
    content = key.get() ? await VIEWS.get(name)(new URLSearchParams(parameters)) : signIn();
  } finally {
    // A slow view must not replace one that was asked for after it.
    if (turn === latest) {
      main.replaceChildren(...content.flat().filter(Boolean));
      main.ariaBusy = false;
      (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
    }
  }
}

function leave() {
  key.forget();
  redraw();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason instanceof KeyRefused && key.get()) leave();
  problem.textContent = event.reason.message;
});
for (const name of ["click", "submit", "hashchange"]) addEventListener(name, () => problem.replaceChildren(), true);
for (const name of ["hashchange", "redraw"]) addEventListener(name, draw);
nav.addEventListener("click", ({ target }) => target.hash === location.hash && redraw());
signOut.addEventListener("click", leave);
redraw();
