"""Why a rule can have no effect on today's catalogue."""

from maywant.models.api.rules import Rule
from maywant.models.catalogue.rules import products_of, tie_of
from maywant.models.context import Context
from maywant.models.flows.recommend import finds_items


def why_idle(context: Context, rule: Rule) -> str | None:
    catalogue = context.catalogue
    if rule.is_about_items:
        products = products_of(rule, catalogue)
        if not products.any():
            return "No item fits it. Check the spelling, and for spaces."
        if rule.kind == "pin" and not context.rules.allowed[products].any():
            return "Its item is out of stock or blocked."
    elif rule.kind == "pin" and rule.query:
        if (tie := tie_of(rule, catalogue)) is not None and not len(tie):
            return "No item is what it should follow."
        if context.rules.blocked_queries.blocks(rule.query):
            return "Another rule blocks its query."
        if not finds_items(context, rule.query):
            return "Its query finds nothing."
    return None
