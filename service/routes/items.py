"""The catalogue, under the admin key."""

import math

from fastapi import HTTPException

from maywant.models.api.replies import CatalogueItem
from maywant.models.api.requests import ItemsRequest
from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.updates import (
    PRESENT,
    for_each_variant,
    listed_variant,
    rows_for,
    texts_of,
)
from maywant.service.routes import Injected, may_wait
from maywant.service.routes.admin import Name, admin_router
from maywant.service.worker.components import Components

router = admin_router()


@router.put("/items", status_code=204)
@may_wait
def update_items(request: ItemsRequest, components: Injected) -> None:
    """Add items, or change the given fields of known ones. It takes effect at once."""
    given = [item.model_dump(exclude_unset=True) for item in request.items]
    components.controls.items.add(rows_for(_artifacts(components).catalogue, given))


@router.get("/items/{item_id:anything}")
@may_wait
def item(item_id: Name, components: Injected) -> CatalogueItem:
    """An item as it is served now. A group's id gives the variant that stands for it."""
    artifacts = _artifacts(components)
    catalogue, variants = artifacts.catalogue, artifacts.catalogue.variants
    if (variant := listed_variant(catalogue, item_id)) is None:
        raise HTTPException(404, "item_id: the catalogue has no such item.")
    item_id, price = variants.ids[variant], variants.price.item(variant)
    product = variants.product.item(variant)
    changes = components.controls.items.of([item_id]).get(item_id, {})
    group = changes.get("group_id", (0, None))[1]
    if artifacts.group_ids and product < len(artifacts.group_ids):
        group = artifacts.group_ids[product]
    return CatalogueItem(
        item_id=item_id,
        group_id=group or None,
        price=None if math.isnan(price) else price,
        in_stock=variants.in_stock.item(variant),
        **{name: text or None for name, text in texts_of(catalogue, product).items()},
    )


@router.delete("/items/{item_id:anything}", status_code=204)
@may_wait
def delete_item(item_id: Name, components: Injected) -> None:
    """Take an item, or all of a group, out of the catalogue."""
    deletion = {"item_id": item_id, PRESENT: False}
    components.controls.items.add(for_each_variant(_artifacts(components).catalogue, deletion))


def _artifacts(components: Components) -> Artifacts:
    return components.releases.active.artifacts(components.controls.current())
