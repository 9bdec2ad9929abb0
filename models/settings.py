"""Every setting. Each has a default and can be set in maywant.toml or as MAYWANT_*."""

import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Any, Final

import Stemmer
from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableVariable

from maywant.models.core.errors import SettingsError

TEXT_MODEL: Final = "Xenova/all-MiniLM-L6-v2"


class ModelSettings(BaseModel):
    """The settings that shape a release, and are recorded in it."""

    seed: int = Field(0, ge=0, lt=2**31, description="The same data and seed give one release.")
    conversion_hours: float = Field(24, gt=0, description="How long a click has to convert.")
    special_days: list[date] = Field([], description="Sale days and holidays, as UTC dates.")
    blocked_queries: list[str] = Field([], description="Phrases that are never suggested.")
    language: str = Field("english", description='Of the catalogue, for stemming; or "none".')
    effort: float = Field(1, gt=0, le=100, description="Scales how much the networks learn from.")
    levels: int = Field(3, ge=1, le=6, description="Levels of the shopper-item hierarchy (L).")
    alpha: float = Field(5, gt=1, description="Nodes for each cluster of the next level (α).")

    @field_validator("language")
    @classmethod
    def _has_a_stemmer(cls, name: str) -> str:
        if name.lower() not in (known := [*Stemmer.algorithms(), "none"]):
            raise ValueError(f"must be one of {', '.join(known)}")
        return name.lower()

    def shape(self) -> dict[str, Any]:
        """What must be the same for one release to be fine-tuned from another."""
        free = {"blocked_queries", "effort"}
        return self.model_dump(include=set(ModelSettings.model_fields) - free)


class Settings(BaseSettings, ModelSettings):
    model_config = SettingsConfigDict(env_prefix="MAYWANT_", env_ignore_empty=True, extra="forbid")

    data: dict[str, Any] = Field({}, description="How the shop's files map to the three tables.")
    text_model: str = Field(
        TEXT_MODEL,
        description='A sentence model in ONNX: its name on the hub, a folder, or "none".',
    )
    retention_days: float = Field(730, gt=0, description="How long the log keeps an event.")
    keep_releases: int = Field(5, ge=2, description="Releases kept for rolling back.")
    dask_address: str | None = Field(None, description="A Dask scheduler for the data stages.")
    processes: int = Field(1, ge=1, description="Processes that train each ranker.")

    host: str = Field("127.0.0.1", description="The address that the service binds.")
    port: int = Field(8000, ge=1, le=65535, description="Its port.")
    workers: int = Field(1, ge=1, description="Its processes.")
    redis_url: SecretStr | None = Field(None, description="Redis; without it, embedded SQLite.")
    redis_prefix: str = Field("maywant", min_length=1, description="The start of our Redis keys.")
    database_url: SecretStr | None = Field(None, description="PostgreSQL, for the controls.")
    storage_url: str | None = Field(None, description="Object storage, for releases and the log.")
    secret: SecretStr | None = Field(
        None,
        min_length=32,
        description="Hashes e-mail addresses and signs tokens; generated if unset.",
    )
    api_key: SecretStr | None = Field(None, description="Generated at the first start if unset.")
    admin_key: SecretStr | None = Field(None, description="Likewise, for the admin routes.")
    allowed_origins: list[str] = Field([], description="Sites whose pages may call with a token.")
    anonymous_tokens: bool = Field(False, description="Whether such a page gets one unaided.")
    token_minutes: float = Field(30, gt=0, le=1_440, description="How long a token holds.")
    browser_rate: int = Field(300, ge=1, description="Requests a minute, for each shopper.")
    new_token_rate: int = Field(120, ge=1, description="Tokens a minute, for each address.")
    trusted_proxies: list[str] = Field(
        ["127.0.0.1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"],
        description="Whose X-Forwarded-For is believed.",
    )
    question: str = Field("Search for “{query}”?", description="How a suggestion is asked.")
    explore_share: float = Field(0.01, ge=0, le=1, description="The share of cards that explore.")
    journal_limit: int = Field(
        1_000_000, ge=1, description="Events that may wait for the log before writes get 503."
    )
    queue_seconds: float = Field(
        0.2, gt=0, description="The expected wait at which requests get 503."
    )
    drain_seconds: float = Field(5, gt=0, description="How often the journal goes to the log.")

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: object) -> object:
        return cls.model_fields["port"].default if _is_service_link(port) else port

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("must be like postgresql://USER:PASSWORD@HOST/NAME")
        return url

    @field_validator("storage_url")
    @classmethod
    def _names_a_bucket(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"(s3|gs|az)://[\w.-]+(/[\w.-]+)*/?", url, re.ASCII):
            raise ValueError("must be like s3://BUCKET/FOLDER, with s3, gs or az")
        return url

    @field_validator("allowed_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: list[str]) -> list[str]:
        found = [
            re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", it.lower().rstrip("/"))
            for it in origins
        ]
        for origin in found:
            if not re.fullmatch(r"https?://[a-z\d._:\[\]-]+", origin):
                raise ValueError(f"{origin!r} must be like https://shop.example, with no path or *")
        return found

    def for_model(self) -> ModelSettings:
        return ModelSettings(**{name: getattr(self, name) for name in ModelSettings.model_fields})


def _is_service_link(value: object) -> bool:
    """Kubernetes sets MAYWANT_PORT=tcp://… in every pod beside a service named maywant."""
    return isinstance(value, str) and value.startswith("tcp://")


def _from_environment() -> dict[str, Any]:
    return {
        name: it for name, it in EnvSettingsSource(Settings)().items() if not _is_service_link(it)
    }


def load_settings(*files: Path, **options: Any) -> Settings:
    """`options` win over the environment, that over the files, and a later file over an earlier."""
    values: dict[str, Any] = {}
    for path in filter(Path.is_file, files):
        try:
            values |= tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise SettingsError(f"{path} is not valid TOML: {error}") from None
    try:
        return Settings(**(values | _from_environment() | options))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SettingsError(f"Bad setting. {'; '.join(problems)}") from None
    except UnreadableVariable as error:
        raise SettingsError(f"Bad setting. Lists are written as JSON: {error}") from None
