// Shows openapi.json: each route with its example, then each shape of data.

import { badge, h, note, panel, table } from "./dom.js";

const GROUPS = { shop: "With the API key", admin: "With the admin key", status: "Status" };
const LIMITS = {
  minimum: "at least",
  exclusiveMinimum: "over",
  maximum: "at most",
  maxLength: "length up to",
  minItems: "items at least",
  maxItems: "items up to",
};

const IN_PATHS = { name: "winter", query: "black%20friday", user_id: "ada", topic_id: "1", item_id: "$ITEM", release: "$RELEASE" };

const specification = await (await fetch("openapi.json")).json();
const shapes = specification.components.schemas;

const shapeName = (schema) => schema.$ref?.split("/").pop();
const jsonSchema = (part) => part?.content?.["application/json"]?.schema;
const prose = (text = "") => text.split("`").map((part, n) => (n % 2 ? h("code", {}, part) : part));
const either = (options) => options.flatMap((option, n) => (n ? [" or ", option] : [option]));

function type(schema) {
  const name = shapeName(schema);
  if (name) return h("a", { href: `#${name}` }, name);
  if (schema.anyOf) return either(schema.anyOf.map(type));
  if (schema.enum) return either(schema.enum.map((value) => h("code", {}, value)));
  if (schema.items) return ["list of ", type(schema.items)];
  if (schema.additionalProperties?.$ref) return [type(schema.additionalProperties), " by name"];
  return schema.format ?? schema.type ?? "any";
}

function remarks(schema, isRequired) {
  const bounded = schema.anyOf?.[0] ?? schema;
  const limits = Object.entries(LIMITS).filter(([key]) => key in bounded);
  return [
    isRequired && "required",
    schema.default != null && `default ${JSON.stringify(schema.default)}`,
    ...limits.map(([key, words]) => `${words} ${bounded[key].toLocaleString("en")}`),
  ].filter(Boolean).join(", ");
}

const fields = (list) =>
  table(
    ["Field", "Type", "Notes"],
    list.map(({ name, schema, required }) => [
      h("code", {}, name),
      type(schema),
      [prose(schema.description), " ", h("span", { class: "note" }, remarks(schema, required))],
    ]),
  );

function fieldsOf({ properties = {}, required = [] }) {
  return fields(
    Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) })),
  );
}

function example(method, path, { security }, body) {
  const [sample] = body?.examples ?? [];
  if (body && !sample) return null;
  const lines = [
    `curl -X ${method} "${new URL(".", location).href}${path.slice(1).replace(/{(\w+)}/, (_, name) => IN_PATHS[name])}"`,
    !security && '-H "Authorization: Bearer $KEY"',
    sample && `-d '${JSON.stringify(sample)}'`,
  ];
  return h("pre", {}, lines.filter(Boolean).join(" \\\n  "));
}

function route({ method, path, operation }) {
  const body = shapes[shapeName(jsonSchema(operation.requestBody) ?? {})];
  const [[status, success]] = Object.entries(operation.responses);
  return h(
    "details",
    { class: "route" },
    h("summary", {}, badge(method), " ", h("code", {}, path), " ", h("span", { class: "note" }, operation.summary)),
    h("p", {}, prose(operation.description)),
    example(method, path, operation, body),
    operation.parameters && fields(operation.parameters),
    body && fieldsOf(body),
    h("p", {}, `Answers ${status}`, jsonSchema(success) && [" with ", type(jsonSchema(success))], "."),
  );
}

const routes = Object.entries(specification.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ method: method.toUpperCase(), path, operation })),
);

document.querySelector("main").replaceChildren(
  h("h1", {}, `API ${specification.info.version}`),
  note(specification.info.summary, " An error answers with a ", type({ $ref: "Problem" }), "."),
  note(prose("For the examples, set `KEY` to the route’s key, as in `export KEY=…`; both are in `keys.json` in the service’s home. Some need `ITEM` or `RELEASE` set to one of your ids. They really change your data.")),
  ...Object.entries(GROUPS).map(([tag, heading]) =>
    panel(heading, routes.filter(({ operation }) => operation.tags.includes(tag)).map(route)),
  ),
  ...Object.entries(shapes).map(([name, shape]) =>
    h("section", { class: "panel shape", id: name }, h("h2", {}, name), shape.description && note(prose(shape.description)), fieldsOf(shape)),
  ),
);
// The browser looked for it before it was there.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
