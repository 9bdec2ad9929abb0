// Calls the service with the admin key, which is kept for this tab only.

const SLOT = "maywant-admin-key";

export const key = {
  get: () => sessionStorage.getItem(SLOT),
  set: (value) => sessionStorage.setItem(SLOT, value),
  forget: () => sessionStorage.removeItem(SLOT),
};

export class KeyRefused extends Error {}

export async function api(method, path, body, given = key.get()) {
  if (/[^ -~]/.test(given)) throw new KeyRefused("That is not the admin key: it has a curly quote or another odd character.");
  const headers = { Authorization: `Bearer ${given}` };
  const reply = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body), cache: "no-store" })
    .catch(() => Promise.reject(new Error("The service did not answer.")));
  if (reply.status === 401 || reply.status === 403) throw new KeyRefused("That is not the admin key.");
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const problem = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(readable(problem.detail) ?? `The service answered ${reply.status}.`), { status: reply.status });
}

// "body: a rule needs…" and "item_id: …" are written for programmers.
function readable(detail) {
  const text = detail?.replace(/^body: /, "").replace(/^\w+(?=: )/, (name) => name.replaceAll("_", " "));
  return text && text[0].toUpperCase() + text.slice(1);
}

export const segment = encodeURIComponent;
