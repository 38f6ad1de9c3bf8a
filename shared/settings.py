"""The operator's settings, from ACCGAP_* environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from accgap.shared.errors import InputError

GIB = 2**30
FOLDER_BROKER = "filesystem://"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ACCGAP_", env_ignore_empty=True, frozen=True)

    home: Path = Path("~/.accgap")
    database_url: str = Field(default_factory=lambda given: f"sqlite:///{given['home']}/accgap.db", repr=False)
    broker_url: str = Field(default=FOLDER_BROKER, repr=False)
    artifact_url: str = Field(default_factory=lambda given: str(given["home"] / "artifacts"))
    cache_bytes: int = Field(default=20 * GIB, gt=0)
    providers: Path = Field(default_factory=lambda given: given["home"] / "providers.yaml")
    model_roots: Annotated[tuple[Path, ...], NoDecode] = ()
    lease_seconds: float = Field(default=60, gt=0)
    stall_seconds: float = Field(default=1800, gt=0)
    default_budget_usd: float = Field(default=10, ge=0, allow_inf_nan=False)
    max_upload_bytes: int = Field(default=16 * GIB, gt=0)
    max_dataset_bytes: int = Field(default=32 * GIB, gt=0)
    log_format: Literal["text", "json"] = "text"
    url: str | None = None
    token: SecretStr | None = None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("model_roots", mode="before")
    @classmethod
    def _split_like_path(cls, roots: Any) -> Any:
        return [root for root in roots.split(os.pathsep) if root] if isinstance(roots, str) else roots

    @property
    def sweep_seconds(self) -> float:
        return min(5, self.lease_seconds / 4)

    def folder(self, name: str = "") -> Path:
        """A folder in the home, which only its owner may read, since login nodes are shared."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(mode=0o700, exist_ok=True)
        return self.home / name


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(first["msg"], field=f"ACCGAP_{str(first['loc'][0]).upper()}") from None
