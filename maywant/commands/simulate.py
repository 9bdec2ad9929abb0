"""`maywant simulate`."""

import hashlib
from pathlib import Path
from typing import Any

from maywant.models.core.errors import DataError
from maywant.offline.simulator import simulate, write_shop

# A real shop's files may have the same names, so ours are known by their checksums.
_RECEIPT = ".simulated"


def run(folder: Path, **size: Any) -> None:
    receipt = folder / _RECEIPT
    ours = receipt.read_text().splitlines() if receipt.exists() else []
    for path in _contents(folder):
        if not (ours and path.is_file() and _checksum(path) in ours):
            raise DataError(
                f"{folder} holds {path.name!r}, which `maywant simulate` did not write. "
                "Name a new or empty folder."
            )
    shop = simulate(**size)
    write_shop(shop, folder)
    receipt.write_text("".join(f"{_checksum(path)}\n" for path in _contents(folder)))
    print(
        f"Wrote a simulated shop to {folder}: {len(shop.items):,} items, "
        f"{len(shop.users):,} shoppers and {len(shop.events):,} events.",
        flush=True,
    )


def _contents(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
