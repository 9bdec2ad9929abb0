"""The shop's controls, under the admin key. Each is on disk before it is acknowledged."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from models.errors import HomeError
from models.experiment import Experiment
from models.keys import key
from models.limits import MAX_ID_LENGTH, MAX_RULES
from models.listing import activate, list_releases
from models.replies import ReleaseInfo, ShopperExport, SuggestionsReply
from models.requests import ItemsRequest, MergeRequest, SuggestionsRequest
from models.rules import Rule
from models.updates import for_each_variant
from service import privacy
from service.cards import serve_card
from service.replies import JsonRoute, Problem, reply
from service.routes import TheShop, may_wait

Name = Annotated[str, Path(min_length=1, max_length=MAX_ID_LENGTH)]


class _Anything(PathConvertor):
    regex = "(?s:.*)"  # an id may hold line breaks as well as slashes


register_url_convertor("anything", _Anything())


async def _require_admin(request: Request) -> None:
    if not request.scope["is_admin"]:
        raise HTTPException(403, "This route needs the admin key.")


router = APIRouter(
    prefix="/v1",
    route_class=JsonRoute,
    tags=["admin"],
    dependencies=[Depends(_require_admin)],
    responses={status: {"model": Problem} for status in (403, 404, 409)},
)


@router.put("/items", status_code=204)
@may_wait
def update_items(request: ItemsRequest, shop: TheShop) -> None:
    """Add items, or change the given fields of known ones. It takes effect at once."""
    catalogue = shop.releases.active.knowledge(shop.controls.current()).catalogue
    given = (item.model_dump(exclude_unset=True) for item in request.items)
    shop.controls.append(
        "items", items=[row for it in given for row in for_each_variant(catalogue, it)]
    )


@router.get("/rules")
def rules(shop: TheShop) -> dict[str, Rule]:
    """Every rule, by name."""
    return shop.controls.current().rules


@router.put("/rules/{name}", status_code=204)
@may_wait
def put_rule(name: Name, rule: Rule, shop: TheShop) -> None:
    """Block, pin or boost a query or an item."""
    if len(shop.controls.current().rules.keys() - {name}) >= MAX_RULES:
        raise HTTPException(409, f"There are {MAX_RULES:,} rules already. Delete some first.")
    shop.controls.append("rule", id=name, rule=rule.model_dump(mode="json"))


@router.delete("/rules/{name}", status_code=204)
@may_wait
def delete_rule(name: Name, shop: TheShop) -> None:
    shop.controls.append("rule", id=name, rule=None)


@router.post("/merges", status_code=204)
@may_wait
def merge(request: MergeRequest, shop: TheShop) -> None:
    """At log-in: from now on both ids mean one shopper, with both histories."""
    controls, shopper, into = shop.controls.current(), key(request.user_id), key(request.into)
    if controls.account(shopper) == controls.account(into):
        return
    if controls.account(shopper) != shopper:
        # On a shared device, going on would join two people's accounts.
        raise HTTPException(409, "user_id: it belongs to another account already.")
    shop.controls.append("merge", shopper=shopper, into=into)


@router.get("/users/{user_id:anything}", response_model=ShopperExport)
@may_wait
def export_shopper(user_id: Name, shop: TheShop) -> Response:
    """All that is held about a shopper."""
    return reply(privacy.export(shop, user_id))


@router.delete("/users/{user_id:anything}", status_code=204)
@may_wait
def delete_shopper(user_id: Name, shop: TheShop) -> None:
    """Remove a shopper, and every id merged with them, from answers, the store and the log."""
    privacy.delete(shop, user_id)


@router.post("/preview", response_model=SuggestionsReply)
def preview(request: SuggestionsRequest, shop: TheShop) -> Response:
    """The card that a shopper would get, without recording it."""
    return reply(serve_card(shop, request, preview=True))


@router.get("/releases")
def releases(shop: TheShop) -> list[ReleaseInfo]:
    """Newest first."""
    return list_releases(shop.home)


@router.post("/releases/{release}/activate", status_code=204)
@may_wait
def activate_release(release: Name, shop: TheShop) -> None:
    try:
        activate(shop.home, release)
    except HomeError as error:
        raise HTTPException(409, str(error)) from None
    shop.releases.follow()


@router.get("/experiment")
def experiment(shop: TheShop) -> Experiment | None:
    """The running A/B test."""
    return shop.controls.current().experiment


@router.put("/experiment", status_code=204)
@may_wait
def start_experiment(experiment: Experiment, shop: TheShop) -> None:
    """Start an A/B test, in place of any that is running."""
    running = shop.controls.current().experiment
    if running and running.name == experiment.name:
        if running.arms != experiment.arms:
            raise HTTPException(409, "name: other arms would move shoppers. Use a new name.")
        return
    known = {entry.id for entry in shop.home.ledger().releases}
    for release in experiment.releases:
        if release not in known or not shop.releases.get(release):
            raise HTTPException(409, "release: there is no usable release with this id.")
    started = experiment.model_copy(update={"started": datetime.now(UTC)})
    shop.controls.append("experiment", experiment=started.model_dump(mode="json"))


@router.delete("/experiment", status_code=204)
@may_wait
def stop_experiment(shop: TheShop) -> None:
    shop.controls.append("experiment", experiment=None)
