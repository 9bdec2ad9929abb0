"""A shopper's right to see their data, and to have it removed."""

from maywant.models.api.replies import ShopperExport, Step
from maywant.models.core import clock
from maywant.models.core.actions import ACTIONS
from maywant.models.core.keys import key
from maywant.models.storage.event_log import CARD
from maywant.service.worker.components import Components


def export(components: Components, user_id: str) -> ShopperExport:
    artifacts = components.releases.active.release.artifacts
    identity = components.controls.identities.of(key(components.pseudonyms(user_id)), whole=True)
    components.recorder.flush()
    with components.home.lease("drain"):
        rows = components.archive.rows_of(identity.keys)
    for row in rows:
        row["timestamp"] = clock.moment(row.pop("time"))
    rows = [{name: value for name, value in row.items() if value is not None} for row in rows]
    catalogue, pool, shoppers = artifacts.catalogue, artifacts.pool, artifacts.shoppers
    trained_on = [
        Step(
            ACTIONS[action],
            clock.moment(time),
            *catalogue.acted_on(item, variant),
            pool.queries.texts[pool.row(query)] or None,
        )
        for shopper in identity.keys
        for time, _, query, item, variant, action, _ in shoppers.activity[
            shoppers.vocabulary.row(shopper)
        ].tolist()
        if time > identity.deleted.get(shopper, -1)
    ]
    return ShopperExport(
        user_id,
        events=[row for row in rows if row["action"] != CARD],
        cards=[row for row in rows if row["action"] == CARD],
        trained_on=trained_on,
    )


def delete(components: Components, user_id: str) -> None:
    with components.home.lease("drain"):
        components.archive.delete(key(components.pseudonyms(user_id)))
