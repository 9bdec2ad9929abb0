"""Changes many files of a home as one: all are prepared aside, and then moved into place."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from maywant.models.storage.documents import Document
from maywant.models.storage.files import sync


class _Plan(Document):
    moves: list[tuple[str, str]]  # relative to the home


class Staging:
    """Until `commit` the home is untouched. After it, `finish` is repeated until it succeeds."""

    def __init__(self, home: Path) -> None:
        self._home, self.folder = home, home / "upgrade"
        self._plan = self.folder / "plan.json"
        self._moves: list[tuple[Path, Path]] = []

    def draft(self, target: Path) -> Path:
        """Where to write what will take the place of `target`."""
        self.folder.mkdir(exist_ok=True)
        self.move(draft := self.folder / f"{len(self._moves)}-{target.name}", target)
        return draft

    def new_folder(self) -> Path:
        """For drafts that are then moved one by one."""
        self.folder.mkdir(exist_ok=True)
        return Path(mkdtemp(dir=self.folder))

    def remove(self, path: Path) -> None:
        self.move(path, self.folder / f"{len(self._moves)}-removed")

    def move(self, source: Path, target: Path) -> None:
        """Nothing may be moved to a place that an earlier move has emptied."""
        self._moves.append((source, target))

    def commit(self) -> None:
        for path in self.folder.rglob("*"):
            sync(path)
        moves = [
            (str(source.relative_to(self._home)), str(target.relative_to(self._home)))
            for source, target in self._moves
        ]
        _Plan(moves=moves).write(self._plan)
        sync(self._home)

    def finish(self) -> None:
        """Carry out a committed plan, or else throw the drafts away."""
        for names in _Plan.read(self._plan).moves if self._plan.exists() else ():
            source, target = (self._home / name for name in names)
            if source.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
                sync(target.parent)
        shutil.rmtree(self.folder, ignore_errors=True)
