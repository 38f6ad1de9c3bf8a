"""Pinning a spec's models, and refusing those that cannot do what it asks."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from pydantic import BaseModel, Field, ValidationError

from accgap.api.service import Service
from accgap.db.stored import folder_revision, pinned
from accgap.shared.errors import InputError
from accgap.shared.model_safety import check_revision
from accgap.shared.models import allowed_folder, explain_hub_errors, is_folder_name
from accgap.shared.plan.params import PinnedModel

WRITES_TEXT = re.compile(r"(ForCausalLM|LMHeadModel|ForConditionalGeneration)$")
PINS_AT_ONCE = 4

Pin = Callable[[str, str | None], PinnedModel]


class ModelConfig(BaseModel):
    """What the API reads of a config.json."""

    architectures: list[str] | None = None
    is_encoder_decoder: bool | None = None
    id2label: dict[int, Any] | None = None
    num_labels: int | None = Field(default=None, le=10**6)
    dtype: Any = None
    torch_dtype: Any = None


def pin_model(service: Service, name: str, revision: str | None) -> PinnedModel:
    check_revision(revision)
    if not is_folder_name(name):
        return _pin_hub(service, name, revision)
    try:
        return _pin_folder(service, name, revision)
    except PermissionError:
        raise InputError(f"the service may not read all of `{name}`; open it with `chmod -R a+rX`") from None


@contextmanager
def pinning(service: Service, models: Iterable[tuple[str, str | None]]) -> Iterator[Pin]:
    """Pins these names and revisions side by side. A refusal is raised when that model is asked for."""
    threads = ThreadPoolExecutor(PINS_AT_ONCE, "pin")
    try:
        pins = {model: threads.submit(pin_model, service, *model) for model in dict.fromkeys(models)}
        yield lambda name, revision: pins[name, revision].result()
    finally:
        threads.shutdown(cancel_futures=True)


def check_generator(model: PinnedModel, *, chat: bool) -> None:
    files = ModelFiles(model)
    config = files.config()
    architectures = config.architectures
    if config.is_encoder_decoder or (architectures and not any(map(WRITES_TEXT.search, architectures))):
        raise InputError(f"`{model.name}` is no causal language model; name one such as openai-community/gpt2")
    if chat and not (
        files.json("tokenizer_config.json").get("chat_template") or files.find("chat_template.jinja")
    ):
        raise InputError(
            f"`{model.name}` has no chat template; use `mode: continue`, or an instruction-tuned model"
        )


def _pin_hub(service: Service, name: str, revision: str | None) -> PinnedModel:
    def look_up() -> dict[str, Any]:
        # Unlike asking for the model's card, a download shows that a gated model is open to us.
        with explain_hub_errors(name):
            return {"revision": Path(hf_hub_download(name, "config.json", revision=revision)).parent.name}

    return PinnedModel(name=name, **pinned(service.database, ["model", name, revision], look_up))


def _pin_folder(service: Service, name: str, revision: str | None) -> PinnedModel:
    folder = allowed_folder(name, service.settings.model_roots)
    found = folder_revision(service.database, folder)
    if revision not in (None, found):
        raise InputError(f"the files in {folder} are not those of this `revision`; remove it to use them")
    return PinnedModel(name=str(folder), revision=found)


@dataclass(frozen=True)
class ModelFiles:
    """A pinned commit's files come from the hub's cache, after the first time."""

    model: PinnedModel

    def find(self, name: str) -> Path | None:
        if self.model.is_folder:
            return file if (file := Path(self.model.name, name)).is_file() else None
        with explain_hub_errors(self.model.name):
            try:
                return Path(hf_hub_download(self.model.name, name, revision=self.model.revision))
            except EntryNotFoundError:
                return None

    def config(self) -> ModelConfig:
        try:
            return ModelConfig.model_validate(self.json("config.json"))
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise InputError(
                f"the config.json of `{self.model.name}` has an unusable `{key}`; save the model again"
            ) from None

    def json(self, name: str) -> dict[str, Any]:
        file = self.find(name)
        try:
            return dict(json.loads(file.read_bytes())) if file else {}
        except (TypeError, ValueError):
            raise InputError(
                f"the {name} of `{self.model.name}` is not a JSON object; save the model again"
            ) from None
