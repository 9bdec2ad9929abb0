"""The shop's controls, under the admin key. Each is on disk before it is acknowledged."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from maywant.models.api.replies import (
    Phrases,
    ReleaseInfo,
    ShopperExport,
    SuggestionsReply,
    TopSearch,
    WaitingPhrase,
)
from maywant.models.api.requests import Question, SuggestionsRequest
from maywant.models.api.rules import Rule
from maywant.models.controls.rules import RuleConflictError
from maywant.models.core.errors import HomeError
from maywant.models.core.limits import MAX_ID_LENGTH
from maywant.models.experiments.searches import top_searches
from maywant.models.flows.idle_rules import why_idle
from maywant.models.flows.recommend import recommend
from maywant.models.releases.listing import activate, list_releases
from maywant.models.storage.event_log import EventLog
from maywant.service.http.replies import JsonRoute, Problem, reply
from maywant.service.routes import Injected, may_wait, privacy
from maywant.service.routes.cards import serve_card
from maywant.service.routes.request_context import RequestContext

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


@router.get("/idle-rules")
@may_wait
def idle_rules(components: Injected) -> dict[str, str]:
    """The rules that cannot act on the catalogue as it is now, each with the reason."""
    context = RequestContext(components, Question()).context
    rules = components.controls.current().rules
    return {name: reason for name, rule in rules.items() if (reason := why_idle(context, rule))}


@router.put("/rules/{name}", status_code=204)
@may_wait
def put_rule(name: Name, rule: Rule, components: Injected, replace: bool = True) -> None:
    """Block, pin, boost or bury a query or some items, or declare synonyms."""
    try:
        components.controls.rules.put(name, rule, replace=replace)
    except RuleConflictError as error:
        raise HTTPException(409, str(error)) from None


@router.delete("/rules/{name}", status_code=204)
@may_wait
def delete_rule(name: Name, components: Injected) -> None:
    components.controls.rules.put(name, None)


@router.get("/searches")
@may_wait
def searches(components: Injected) -> list[TopSearch]:
    """The commonest typed searches of the last 28 days, if five shoppers made them."""
    context = RequestContext(components, Question()).context
    return [
        TopSearch(query, shoppers, choosers, recommend(context, query, 1).total)
        for query, shoppers, choosers in top_searches(
            EventLog(components.home), components.controls
        )
    ]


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
