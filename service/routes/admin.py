"""The shop's controls, under the admin key. Each is on disk before it is acknowledged."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from maywant.models.api.replies import (
    Phrases,
    ReleaseInfo,
    ShopperExport,
    SuggestionsReply,
    WaitingPhrase,
)
from maywant.models.api.requests import SuggestionsRequest
from maywant.models.api.rules import Rule
from maywant.models.controls.rules import TooManyRulesError
from maywant.models.core.errors import HomeError
from maywant.models.core.limits import MAX_ID_LENGTH
from maywant.models.releases.listing import activate, list_releases
from maywant.service.http.replies import JsonRoute, Problem, reply
from maywant.service.routes import Injected, may_wait, privacy
from maywant.service.routes.cards import serve_card

Name = Annotated[str, Path(min_length=1, max_length=MAX_ID_LENGTH)]


class _Anything(PathConvertor):
    regex = "(?s:.*)"  # an id may hold line breaks as well as slashes


register_url_convertor("anything", _Anything())


async def _require_admin(request: Request) -> None:
    if not request.scope["is_admin"]:
        raise HTTPException(403, "This route needs the admin key.")


def admin_router() -> APIRouter:
    return APIRouter(
        prefix="/v1",
        route_class=JsonRoute,
        tags=["admin"],
        dependencies=[Depends(_require_admin)],
        responses={status: {"model": Problem} for status in (403, 404, 409)},
    )


router = admin_router()


@router.get("/rules")
def rules(components: Injected) -> dict[str, Rule]:
    """Every rule, by name."""
    return components.controls.current().rules


@router.put("/rules/{name}", status_code=204)
@may_wait
def put_rule(name: Name, rule: Rule, components: Injected) -> None:
    """Block, pin, boost or bury a query or some items, or declare synonyms."""
    try:
        components.controls.rules.put(name, rule)
    except TooManyRulesError as error:
        raise HTTPException(409, str(error)) from None


@router.delete("/rules/{name}", status_code=204)
@may_wait
def delete_rule(name: Name, components: Injected) -> None:
    components.controls.rules.put(name, None)


@router.get("/phrases")
def phrases(components: Injected) -> Phrases:
    """Searches that are foreign to the catalogue, and wait for more use or for approval."""
    controls = components.controls.current()
    waiting = components.releases.active.waiting(controls)
    return Phrases(
        [WaitingPhrase(it.text, *it.usage) for it in waiting], components.controls.approvals.all()
    )


@router.put("/phrases/{query:anything}", status_code=204)
@may_wait
def approve_phrase(query: Name, components: Injected) -> None:
    """Let it be suggested, if five shoppers have searched it and it finds items."""
    components.controls.approvals.put(query, approved=True)


@router.delete("/phrases/{query:anything}", status_code=204)
@may_wait
def withdraw_approval(query: Name, components: Injected) -> None:
    components.controls.approvals.put(query, approved=False)


@router.get("/users/{user_id:anything}", response_model=ShopperExport)
@may_wait
def export_shopper(user_id: Name, components: Injected) -> Response:
    """All that is held about a shopper."""
    return reply(privacy.export(components, user_id))


@router.delete("/users/{user_id:anything}", status_code=204)
@may_wait
def delete_shopper(user_id: Name, components: Injected) -> None:
    """Remove a shopper, and every id merged with them, from answers, the store and the log."""
    privacy.delete(components, user_id)


@router.post("/preview", response_model=SuggestionsReply)
def preview(request: SuggestionsRequest, components: Injected) -> Response:
    """The card that a shopper would get, without recording it."""
    return reply(serve_card(components, request, preview=True))


@router.get("/releases")
def releases(components: Injected) -> list[ReleaseInfo]:
    """Newest first."""
    return list_releases(components.home)


@router.post("/releases/{release}/activate", status_code=204)
@may_wait
def activate_release(release: Name, components: Injected) -> None:
    try:
        activate(components.home, release)
    except HomeError as error:
        raise HTTPException(409, str(error)) from None
    components.releases.follow()
