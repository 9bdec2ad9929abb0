"""A release of format 1, which did not say what it holds. It keeps its id and its numbers."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from safetensors.numpy import load_file, save_file

from maywant.models.artifacts import TABLES
from maywant.models.core.tasks import Task
from maywant.models.features.contract import FeatureUse
from maywant.models.features.sets import FEATURES
from maywant.models.migrations.format_1_addresses import Addresses
from maywant.models.migrations.format_1_tables import rebuilt
from maywant.models.migrations.staging import Staging
from maywant.models.releases.manifest import MANIFEST, SEAL, Manifest, checksum, checksums
from maywant.models.storage import array_files

_MOVED = {
    "tables/pool/entries": "tables/pool/queries",
    "tables/pool/meanings": "tables/pool/mapping",
    "tables/index/first_entry.npy": "tables/index/first_query.npy",
    "tables/shown.npy": "tables/impressions.npy",
    "tables/taste_index.npy": "tables/collaborative_index/saved.npy",
    "tables/topic_index.npy": "tables/topic_index/saved.npy",
    "networks/taste_graph.safetensors": "networks/collaborative_graph.safetensors",
}
_TABLES = """catalogue shoppers pool index counts clicks past_queries impressions embeddings topics
    collaborative_index topic_index"""
_ITEM = """purchase_logit item_popularity price impressions own_actions same_category same_brand
    topic_affinity similar_own_items collaborative_affinity level_affinity
    eagerness habits profile calendar"""
_FEATURES: dict[Task, str] = {
    "suggest": """path_prior meta_paths own_queries search_shares focus query_affinity shared_words
        history_size profile calendar sequence""",
    "recommend": f"""relevance text_match click_shares similar_query_clicks query_similarity
        own_choices conversion {_ITEM}""",
    "for_you": f"affinity_and_popularity conversion {_ITEM}",
    "cvr": f"{_ITEM} shopper_levels item_levels",
    "ctr": f"{_ITEM} shopper_levels item_levels",
    "intention": "even_odds visit calendar",
}


def stage(folder: Path, staging: Staging, addresses: Addresses) -> None:
    """A damaged release stays as it is, and is refused as before."""
    if not (old := _verified_manifest(folder)):
        return
    sums = {_new_name(name): digest for name, digest in old["checksums"].items()}
    for source, target in _MOVED.items():
        staging.move(folder / source, folder / target)
    for place, table in (rebuilt(folder) | addresses.in_release(folder)).items():
        sums = _with_table(folder, place, table, sums, staging)
    tasks = [task for task in _FEATURES if f"networks/{task}.onnx" in sums]
    for task in tasks:
        for kind, rewrite in (("onnx", _rewrite_graph), ("safetensors", _rewrite_weights)):
            name = f"networks/{task}.{kind}"
            rewrite(folder / name, draft := staging.draft(folder / name))
            sums[name] = checksum(draft)
    new = {
        "tables": {name: TABLES[name].version for name in _TABLES.split()},
        "features": {task: _uses(task) for task in tasks},
        "checksums": sums,
    }
    manifest = Manifest(**{name: value for name, value in old.items() if name != "format"} | new)
    manifest.write(draft := staging.draft(folder / MANIFEST))
    staging.draft(folder / SEAL).write_text(checksum(draft))


def _with_table(
    folder: Path, place: str, table: Any, sums: dict[str, str], staging: Staging
) -> dict[str, str]:
    """The checksums, once `table` has taken that place."""
    array_files.save(table, (drafts := staging.new_folder()) / place)
    new, old = checksums(drafts), [name for name in sums if name.startswith(place)]
    for name, digest in new.items():
        if digest != sums.get(name):
            staging.move(drafts / name, folder / name)
    for name in old:
        if name not in new:
            staging.remove(folder / name)
    return {name: digest for name, digest in sums.items() if name not in old} | new


def _verified_manifest(folder: Path) -> dict[str, Any] | None:
    """It was named after its checksum."""
    with suppress(FileNotFoundError):
        if checksum(folder / MANIFEST).startswith(folder.name):
            manifest: dict[str, Any] = orjson.loads((folder / MANIFEST).read_bytes())
            if all(checksum(folder / name) == it for name, it in manifest["checksums"].items()):
                return manifest
    return None


def _new_name(name: str) -> str:
    moved = (new + name.removeprefix(old) for old, new in _MOVED.items() if name.startswith(old))
    return next(moved, name)


def _uses(task: Task) -> list[FeatureUse]:
    tables = {feature.name: list(feature.tables) for feature in FEATURES[task]}
    names = _FEATURES[task].split()
    return [FeatureUse(name=name, version=1, tables=tables.get(name, [])) for name in names]


def _rewrite_graph(source: Path, target: Path) -> None:
    import onnx  # slow to import, and needed only here

    model = onnx.load(source)
    for given in model.graph.input:
        if given.name == "situation":
            given.name = "context"
    for node in model.graph.node:
        node.input[:] = ["context" if name == "situation" else name for name in node.input]
    onnx.save(model, target)


def _rewrite_weights(source: Path, target: Path) -> None:
    weights = load_file(source).items()
    save_file({name.replace("situation", "context"): value for name, value in weights}, target)
