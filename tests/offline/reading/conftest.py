import itertools
import json

import polars as pl
import pytest

from maywant.offline.reading import read_data


@pytest.fixture
def folder_of(tmp_path):
    """Write files into a new folder: text, bytes, a frame as Parquet, or records as JSON Lines."""
    numbers = itertools.count()

    def write(files):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, list):
                content = "".join(json.dumps(record) + "\n" for record in content)
            if isinstance(content, pl.DataFrame):
                content.write_parquet(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write


@pytest.fixture
def read(folder_of):
    return lambda files, **mapping: read_data(folder_of(files), mapping)
