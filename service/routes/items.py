"""The catalogue, under the admin key."""

from fastapi import HTTPException

from maywant.models.api.replies import CatalogueItem, Facet
from maywant.models.api.requests import ItemsRequest
from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.contents import attributes_in, catalogue_item, categories_in
from maywant.models.catalogue.updates import (
    PRESENT,
    as_row,
    for_each_variant,
    listed_variant,
    rows_for,
)
from maywant.models.live.patching import with_text_vectors
from maywant.service.routes import Injected, may_wait
from maywant.service.routes.admin import Name, admin_router
from maywant.service.worker.components import Components

router = admin_router()


@router.put("/items", status_code=204)
@may_wait
def update_items(request: ItemsRequest, components: Injected) -> None:
    """Add items, or change the given fields of known ones. It takes effect at once."""
    given = list(map(as_row, request.items))
    artifacts = _artifacts(components)
    components.controls.items.add(
        with_text_vectors(artifacts, rows_for(artifacts.catalogue, given))
    )


@router.get("/items/{item_id:anything}")
@may_wait
def item(item_id: Name, components: Injected) -> CatalogueItem:
    """An item as it is served now. A group's id gives the variant that stands for it."""
    catalogue = _artifacts(components).catalogue
    if (variant := listed_variant(catalogue, item_id)) is None:
        raise HTTPException(404, "item_id: the catalogue has no such item.")
    return catalogue_item(catalogue, variant)


@router.get("/categories")
@may_wait
def categories(components: Injected) -> list[Facet]:
    """Every category as it is stored, with the number of products in or under it."""
    return categories_in(_artifacts(components).catalogue)


@router.get("/attributes")
@may_wait
def attributes(components: Injected) -> dict[str, list[Facet]]:
    """Every attribute, with its commonest values and the number of products that have each."""
    return attributes_in(_artifacts(components).catalogue)


@router.delete("/items/{item_id:anything}", status_code=204)
@may_wait
def delete_item(item_id: Name, components: Injected) -> None:
    """Take an item, or all of a group, out of the catalogue."""
    deletion = {"item_id": item_id, PRESENT: False}
    components.controls.items.add(for_each_variant(_artifacts(components).catalogue, deletion))


def _artifacts(components: Components) -> Artifacts:
    return components.releases.active.artifacts(components.controls.current())
