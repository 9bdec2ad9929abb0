// maywant in a shop's own pages: a client, and four elements. Its types are in maywant.d.ts.

const STORED_TOKEN = "maywant-token";
const JUST_TAPPED = "maywant-tapped";
const MOST_WAITING = 100;

// Browsers throw where storage is blocked or full.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export class Client extends EventTarget {
  #url;
  #getToken = null;
  #token = null;
  #hasConsent = false;
  #waiting = []; // events from before consent, which live as long as the page
  #sending = Promise.resolve();

  constructor(url) {
    super();
    this.#url = url;
  }

  useTokens(getToken) {
    this.#getToken = getToken;
    this.#token = null;
  }

  consent(given = true) {
    if (!given) {
      attempt(() => localStorage.removeItem(STORED_TOKEN));
      attempt(() => sessionStorage.removeItem(JUST_TAPPED));
    }
    if (Boolean(given) === this.#hasConsent) return;
    this.#hasConsent = Boolean(given);
    this.#token = null;
    if (given && this.#waiting.length) this.send(...this.#waiting.splice(0));
    this.dispatchEvent(new Event("consent"));
  }

  get hasConsent() {
    return this.#hasConsent;
  }

  async userId() {
    return this.#hasConsent ? (await this.#currentToken()).user_id : null;
  }

  async send(...events) {
    if (!this.#hasConsent) {
      this.#waiting = [...this.#waiting, ...events].slice(-MOST_WAITING);
      return false;
    }
    const sent = this.#call("events", { events }).then(
      () => true,
      (error) => (console.warn("maywant:", error.message), false),
    );
    this.#sending = Promise.all([this.#sending, sent]);
    return sent;
  }

  async viewed(itemId) {
    const tapped = this.#hasConsent && attempt(() => JSON.parse(sessionStorage[JUST_TAPPED]));
    if (tapped) sessionStorage.removeItem(JUST_TAPPED);
    return (tapped && tapped.includes(String(itemId))) || this.send({ action: "click", item_id: itemId });
  }

  tapped(item, query) {
    const ids = JSON.stringify([item.item_id, item.group_id]);
    if (this.#hasConsent) attempt(() => sessionStorage.setItem(JUST_TAPPED, ids));
    return this.send({ action: "click", item_id: item.item_id, query });
  }

  suggestions(request = {}) {
    return this.#ask("suggestions", request);
  }

  completions(request) {
    return this.#ask("completions", request);
  }

  recommendations(request = {}) {
    return this.#ask("recommendations", request);
  }

  related(request) {
    return this.#ask("related", request);
  }

  async #ask(route, request) {
    await this.#sending;
    if (this.#hasConsent) return this.#call(route, request);
    return this.#call(`${route}?anonymous`, { history: this.#waiting, ...request });
  }

  async #call(route, body) {
    const held = this.#currentToken();
    const { token } = await held;
    try {
      return await this.#post(route, body, token);
    } catch (error) {
      if (error.status !== 401) throw error;
      if (this.#token === held) this.#hold(this.#newToken(token));
      return this.#post(route, body, (await this.#currentToken()).token);
    }
  }

  #currentToken() {
    if (!this.#token) {
      const mayRead = this.#hasConsent && !this.#getToken;
      const stored = mayRead && attempt(() => JSON.parse(localStorage[STORED_TOKEN]));
      this.#hold(stored ? Promise.resolve(stored) : this.#newToken());
    }
    return this.#token;
  }

  #hold(token) {
    this.#token = token;
    token.catch(() => this.#token === token && (this.#token = null));
  }

  async #newToken(earlier) {
    if (this.#getToken) return this.#getToken();
    const mayStore = this.#hasConsent;
    const issued = await this.#post("tokens", {}, earlier).catch((error) => {
      if (earlier && error.status === 401) return this.#post("tokens", {});
      throw error;
    });
    if (mayStore && this.#hasConsent) attempt(() => localStorage.setItem(STORED_TOKEN, JSON.stringify(issued)));
    return issued;
  }

  async #post(route, body, token) {
    const response = await fetch(new URL(`v1/${route}`, this.#url), {
      method: "POST",
      body: JSON.stringify(body),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      credentials: "omit",
      keepalive: route === "events", // a tap leaves the page
    });
    const answer = await response.json().catch(() => ({ detail: response.statusText }));
    if (!response.ok) throw new ApiError(response.status, answer.detail);
    return answer;
  }
}

export const maywant = new Client(new URL("..", import.meta.url));

const STYLE = new CSSStyleSheet();
STYLE.replaceSync(`
  :host { display: block; position: relative }
  :host([hidden]), [hidden] { display: none }
  h2 { font: inherit; font-weight: bold; margin: 0 0 .6em }
  ul { list-style: none; margin: 0; padding: 0 }
  a { color: inherit; text-decoration: none; overflow-wrap: anywhere }
  a:hover { text-decoration: underline }
  .queries { display: flex; flex-wrap: wrap; gap: .5em }
  .queries a, input, button, [role=listbox] {
    border: 1px solid color-mix(in srgb, currentColor 55%, transparent); border-radius: .4em }
  .queries a { display: block; padding: .5em 1em }
  .items { display: grid; gap: 1em; grid-template-columns: repeat(auto-fill, minmax(min(9em, 100%), 1fr)) }
  .items a { display: grid; gap: .3em }
  img { width: 100%; aspect-ratio: 1; object-fit: contain }
  form { display: flex; gap: .4em }
  input, button { font: inherit; color: inherit; background: none; padding: .5em .7em }
  input { flex: 1; min-width: 0 }
  [role=listbox] { position: absolute; inset-inline: 0; z-index: 1000 }
  [role=option] { padding: .5em .7em; cursor: pointer }
  [aria-selected=true] { outline: 2px solid; outline-offset: -2px }
`);

// Texts go in as nodes, so they are never read as HTML.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

function webAddress(text) {
  const url = text && attempt(() => new URL(text, document.baseURI));
  return url && ["http:", "https:"].includes(url.protocol) ? url.href : null;
}

function link(href, onTap, ...children) {
  const made = element("a", { href, part: "link" }, ...children);
  made.addEventListener("click", onTap);
  made.addEventListener("auxclick", (event) => event.button === 1 && onTap());
  return made;
}

class Part extends HTMLElement {
  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [STYLE];
  }

  text(name, otherwise) {
    return this.getAttribute(name) || otherwise;
  }

  get k() {
    return Number(this.getAttribute("k")) || undefined;
  }

  searchUrl(query) {
    return this.text("search-url", "/search?q={query}").replace("{query}", encodeURIComponent(query));
  }
}

// It shows nothing until it has an answer, and nothing if there is none.
class Answer extends Part {
  #timer;
  #turn = 0;

  connectedCallback() {
    this.reload();
  }

  attributeChangedCallback() {
    this.reload();
  }

  // A moment later, so that the page can first give consent and report what is on it.
  reload() {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    this.#timer = setTimeout(async () => {
      if (!this.isConnected) return;
      const content = await this.content().catch((error) => {
        console.warn("maywant:", error.message);
        return [];
      });
      if (turn === this.#turn) this.shadowRoot.replaceChildren(...content);
    });
  }

  section(heading, list) {
    const title = element("h2", { id: "title", part: "heading" }, this.text("heading", heading));
    return element("section", { "aria-labelledby": "title" }, title, list);
  }
}

class Card extends Answer {
  #onConsent = () => this.reload();

  connectedCallback() {
    maywant.addEventListener("consent", this.#onConsent);
    super.connectedCallback();
  }

  disconnectedCallback() {
    maywant.removeEventListener("consent", this.#onConsent);
  }

  async content() {
    const isRecorded = maywant.hasConsent;
    const { show, suggestions, request_id } = await maywant.suggestions({ k: this.k });
    if (!show) return [];
    const queries = suggestions.map(({ query }) => {
      const tap = () => isRecorded && maywant.send({ action: "search", query, request_id, event_id: `${request_id}-${query}`.slice(0, 200) });
      return element("li", {}, link(this.searchUrl(query), tap, query));
    });
    const section = this.section("You may want", element("ul", { class: "queries" }, ...queries));
    if (isRecorded) whenSeen(section, () => maywant.send({ action: "shown", request_id }));
    return [section];
  }
}

function whenSeen(target, action) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.intersectionRatio >= 0.5)) return;
      observer.disconnect();
      action();
    },
    { threshold: 0.5 },
  );
  observer.observe(target);
}

class ItemList extends Answer {
  list(heading, items, query) {
    const tiles = items.map((item) => element("li", { part: "item" }, this.#tile(item, query)));
    return tiles.length ? [this.section(heading, element("ul", { class: "items" }, ...tiles))] : [];
  }

  #tile(item, query) {
    const title = item.title ?? item.item_id;
    const picture = webAddress(item.image_url);
    return link(
      webAddress(item.url) ?? this.searchUrl(title),
      () => maywant.tapped(item, query),
      picture && element("img", { src: picture, alt: "", loading: "lazy" }),
      element("span", { part: "title" }, title),
      item.price !== null && element("span", { part: "price" }, this.#price(item.price)),
    );
  }

  #price(amount) {
    const currency = this.getAttribute("currency");
    const style = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
    return attempt(() => amount.toLocaleString(document.documentElement.lang || undefined, style)) ?? String(amount);
  }
}

class Related extends ItemList {
  static observedAttributes = ["items", "kind"];

  async content() {
    const item_ids = this.text("items", "").split(",").map((id) => id.trim()).filter(Boolean);
    const kind = this.text("kind", "similar");
    const { items } = await maywant.related({ item_ids, kind, k: this.k ?? 4 });
    return this.list(kind === "similar" ? "Similar items" : "Goes well with", items);
  }
}

class Items extends ItemList {
  static observedAttributes = ["query", "category"];

  async content() {
    const query = this.text("query");
    const filters = { categories: [this.text("category")].filter(Boolean) };
    const found = await maywant.recommendations({ query, filters, k: this.k });
    if (!query) return this.list("For you", found.items);
    if (!found.items.length) return [element("p", { role: "status" }, this.text("empty", "Nothing was found."))];
    return this.list(`Results for “${found.corrected_query ?? query}”`, found.items, query);
  }
}

// A combobox, as the ARIA Authoring Practices describe it.
class Search extends Part {
  #input;
  #list;
  #active = -1;
  #timer;

  connectedCallback() {
    if (this.#input) return;
    const label = this.text("label", "Search");
    this.#list = element("ul", { id: "list", role: "listbox", "aria-label": label, part: "list" });
    this.#input = element("input", {
      role: "combobox",
      "aria-label": label,
      "aria-autocomplete": "list",
      "aria-controls": "list",
      autocomplete: "off",
      enterkeyhint: "search",
      maxlength: 1000,
      part: "input",
      value: this.text("value", ""),
    });
    const form = element("form", { role: "search" }, this.#input, element("button", { part: "button" }, label));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#search(this.#list.children[this.#active]?.textContent ?? this.#input.value);
    });
    this.#input.addEventListener("input", () => this.#typed());
    this.#input.addEventListener("keydown", (event) => this.#pressed(event));
    this.#input.addEventListener("blur", () => this.#offer([]));
    this.#list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
    this.shadowRoot.append(form, this.#list);
    this.#offer([]);
  }

  #typed() {
    clearTimeout(this.#timer);
    this.#highlight(-1);
    const prefix = this.#input.value;
    if (!prefix.trim()) return this.#offer([]);
    this.#timer = setTimeout(async () => {
      const found = await maywant.completions({ prefix, k: this.k }).catch(() => ({ suggestions: [] }));
      const isCurrent = prefix === this.#input.value && this.shadowRoot.activeElement === this.#input;
      if (isCurrent) this.#offer(found.suggestions.map(({ query }) => query));
    }, 80);
  }

  #pressed(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const places = this.#list.children.length + 1; // the typed text is one of them
    if (event.isComposing) return;
    if (event.key === "Escape") this.#offer([]);
    if (!step) return;
    event.preventDefault();
    if (places === 1) this.#typed();
    else this.#highlight(((this.#active + 1 + step + places) % places) - 1);
  }

  #offer(queries) {
    const options = queries.map((query, place) => {
      const option = element("li", { id: `option-${place}`, role: "option", part: "option" }, query);
      option.addEventListener("click", () => this.#search(query));
      return option;
    });
    this.#list.replaceChildren(...options);
    this.#list.hidden = !options.length;
    this.#list.style.background = options.length ? backgroundBehind(this) : "";
    this.#input.setAttribute("aria-expanded", options.length > 0);
    this.#highlight(-1);
  }

  #highlight(active) {
    this.#active = active;
    for (const [place, option] of [...this.#list.children].entries()) {
      option.setAttribute("aria-selected", place === active);
    }
    if (active < 0) this.#input.removeAttribute("aria-activedescendant");
    else this.#input.setAttribute("aria-activedescendant", `option-${active}`);
  }

  async #search(typed) {
    const query = typed.trim();
    if (!query) return;
    // Its token may have to be fetched first, but the shopper must not wait long for that.
    const patience = new Promise((resolve) => setTimeout(resolve, 300));
    await Promise.race([maywant.send({ action: "search", query }), patience]);
    location.assign(this.searchUrl(query));
  }
}

function backgroundBehind(node) {
  for (; node; node = node.parentElement) {
    const colour = getComputedStyle(node).backgroundColor;
    if (!/^rgba|\//.test(colour)) return colour; // which is opaque
  }
  return "Canvas";
}

for (const [name, kind] of Object.entries({ card: Card, related: Related, items: Items, search: Search })) {
  if (!customElements.get(`maywant-${name}`)) customElements.define(`maywant-${name}`, kind);
}
