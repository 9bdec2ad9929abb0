"""The backend of static/card.js. A shop copies these two routes, and the tap in `pages.search`."""

from fastapi import APIRouter

from maywant.models.api.fields import Id
from maywant.models.api.replies import SuggestionsReply
from maywant.storefront.visitor import TheVisitor

router = APIRouter(prefix="/card")


@router.post("")
async def card(visitor: TheVisitor) -> SuggestionsReply:
    return await visitor.maywant.suggestions(visitor.user_id)


@router.post("/shown", status_code=204)
async def shown(visitor: TheVisitor, request_id: Id) -> None:
    """A card is no impression until it has been on the screen."""
    await visitor.did("shown", request_id=request_id, event_id=f"shown-{request_id}")
