"""Models that a spec names: on the hub, or in a folder that the operator allowed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants
from huggingface_hub import errors as hub_errors

from accgap.shared.digests import digest, file_digest
from accgap.shared.errors import InputError, UnavailableError
from accgap.shared.model_safety import check_links

# Repositories often hold the same weights in several formats; the first one found is enough.
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


def is_folder_name(name: str) -> bool:
    return name.startswith(("/", ".", "~"))


def allowed_folder(name: str, roots: Sequence[Path]) -> Path:
    folder = Path(name).resolve()
    if not name.startswith("/") or not any(folder.is_relative_to(root.resolve()) for root in roots):
        raise InputError(
            f"`{name}` is not an absolute path under ACCGAP_MODEL_ROOTS; name a hub model, "
            "or have the operator add the folder to that setting"
        )
    check_links(folder, roots)
    if not (folder / "config.json").is_file():
        raise InputError(f"`{name}` holds no config.json; give a folder written by `save_pretrained`")
    return folder


def model_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))


def folder_digest(folder: Path) -> str:
    return digest({file.name: file_digest(file) for file in model_files(folder)})


@contextmanager
def explain_hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except hub_errors.HFValidationError:
        raise InputError(f"`{name}` is not a hub name; they look like openai-community/gpt2") from None
    except hub_errors.RemoteEntryNotFoundError:
        raise InputError(f"`{name}` has no config.json; name a model in the transformers format") from None
    except (hub_errors.HfHubHTTPError, hub_errors.LocalEntryNotFoundError) as error:
        # A download that the hub refused is reported as a cache miss, caused by the refusal.
        raise _explain(
            name, error if isinstance(error, hub_errors.HfHubHTTPError) else error.__cause__
        ) from None


def _explain(name: str, error: BaseException | None) -> Exception:
    if isinstance(error, hub_errors.GatedRepoError):
        return InputError(
            f"`{name}` is gated; accept its terms on huggingface.co, and give the API and the workers "
            "that account's HF_TOKEN"
        )
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return InputError(f"`{name}` has no such revision; give a branch, tag or commit that it has")
    if isinstance(error, hub_errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        return InputError(
            f"the hub has no model `{name}` that is open to this service; check the name and the revision, "
            "or set HF_TOKEN if the model is private or gated"
        )
    if constants.HF_HUB_OFFLINE:
        return InputError(
            f"`{name}` is not in the hub's cache here, and HF_HUB_OFFLINE is set; have the operator download it"
        )
    return UnavailableError(f"the hub cannot be reached for `{name}`; check the network and try again")
