// Says beside the home page why the card holds what it does. A real shop leaves this out.

const DID = { click: "clicked", favorite: "liked", cart: "added", purchase: "bought", search: "searched for" };

function advice(card) {
  if (!card) return "The service did not answer, so the page does without a card.";
  if (card.show) return "The service thinks this is a good moment to ask.";
  return card.reason + (card.suggestions.length ? " The card would have offered:" : "");
}

function reason({ query, source, because: { actions: [step] } }) {
  const [line, name] = [document.createElement("li"), document.createElement("b")];
  name.textContent = query;
  const why = step
    ? `you ${DID[step.action]} ${step.title ?? step.item_id ?? step.query}`
    : source === "pinned" ? "pinned by the shop" : "popular now";
  line.append(name, why);
  return line;
}

addEventListener("maywant-card", ({ detail: card }) => {
  document.getElementById("advice").textContent = advice(card);
  document.getElementById("reasons").replaceChildren(...(card?.suggestions ?? []).map(reason));
});
