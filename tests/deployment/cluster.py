"""A trained home that has moved to PostgreSQL and S3, and the chart that serves it."""

import json
import shutil

from maywant.models.migrations import open_home
from maywant.models.settings import Settings
from maywant.models.storage.event_log import EventLog
from tests import parts
from tests.deployment.chart import Chart, values_for


class Cluster:
    def __init__(self, folder, home, data, postgres, s3, redis_url):
        self.folder, self.first_home = folder, shutil.copytree(home, folder / "first-home")
        self.settings = {
            "database_url": postgres.new_database(),
            "storage_url": s3.new_place(),
            "redis_url": redis_url,
            "api_key": parts.API_KEY,
            "admin_key": parts.ADMIN_KEY,
            "secret": json.loads((home / "secret.json").read_text())["secret"],
        }
        secret = {f"MAYWANT_{name.upper()}": it for name, it in self.settings.items()}
        values = values_for(secret.pop("MAYWANT_STORAGE_URL"), data, MAYWANT_DRAIN_SECONDS=0.3)
        self.chart = Chart(folder, values, {"shop": secret | s3.variables})

    def command(self, *arguments, **changes):
        return parts.maywant(*arguments, "--home", self.first_home, **self.settings | changes)

    def home(self, name="onlooker", **changes):
        return open_home(self.folder / name, Settings(**self.settings | changes))

    def logged(self, **equal):
        with EventLog(self.home()).reading() as rows:
            return rows.filter(True, **equal).collect()
