"""Descriptions, which shop systems keep as HTML."""

from selectolax.lexbor import LexborHTMLParser

from maywant.models.core.limits import MAX_DESCRIPTION_LENGTH, MAX_MARKUP_LENGTH


def plain_text(markup: str) -> str:
    page = LexborHTMLParser(markup[:MAX_MARKUP_LENGTH])
    page.strip_tags(["script", "style"])
    return " ".join(page.text(separator=" ").split())[:MAX_DESCRIPTION_LENGTH]
