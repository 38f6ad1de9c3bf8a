"""Pin a hub data set: its commit, and the data files that a config and split, or a glob, select."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePosixPath

from huggingface_hub import HfApi, RepoFile, errors
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]  # in a computed __all__
from pydantic import BaseModel, TypeAdapter, ValidationError

from accgap.shared.errors import InputError, UnavailableError
from accgap.shared.importing.readers import format_of, is_readable
from accgap.shared.importing.rows import shown
from accgap.shared.plan.params import HubFiles
from accgap.shared.spec.base import DEV_NAMES
from accgap.shared.spec.domains import HubDataset

TIMEOUT_SECONDS = 30

_METADATA = {"config.json", "dataset_dict.json", "dataset_info.json", "dataset_infos.json", "state.json"}
_SPLIT_WORDS = (
    {"train", "training"},
    set(DEV_NAMES),
    {"test", "testing", "eval", "evaluation"},
)


class _SplitFiles(BaseModel):
    split: str
    path: str | list[str]


class _Config(BaseModel, coerce_numbers_to_str=True):
    """An entry of `configs` in a data set's card."""

    config_name: str = "default"
    data_dir: str | None = None
    data_files: str | list[str | _SplitFiles] | None = None
    default: bool = False


def pin_hub_dataset(dataset: HubDataset) -> HubFiles:
    api = HfApi()
    with hub_errors(dataset.name):
        info = api.dataset_info(
            dataset.name,
            revision=dataset.revision,
            timeout=TIMEOUT_SECONDS,
            expand=["sha", "gated", "cardData"],
        )
        if info.gated:
            api.auth_check(dataset.name, repo_type="dataset")
        repository = _Repository(api, dataset.name, str(info.sha))
        files = _select(repository, dataset, info.card_data.get("configs") if info.card_data else None)
    return HubFiles(name=dataset.name, revision=str(info.sha), files=tuple(files))


@contextmanager
def hub_errors(name: str) -> Iterator[None]:
    """Tells what a user can fix from what may work later."""
    try:
        yield
    except errors.GatedRepoError:
        problem = f"the data set {name} is gated; accept its terms on the hub, and set HF_TOKEN for the service"
        raise InputError(problem, field="corpus.hub") from None
    except (errors.RepositoryNotFoundError, errors.DisabledRepoError, errors.HFValidationError):
        problem = f"the hub has no data set {name!r}; check its owner/name, and HF_TOKEN if it is private"
        raise InputError(problem, field="corpus.hub") from None
    except (errors.RevisionNotFoundError, errors.RemoteEntryNotFoundError, FileNotFoundError):
        problem = f"{name} has no such revision, or lost a file of it; name a branch, tag or commit that exists"
        raise InputError(problem, field="corpus.hub.revision") from None
    except errors.OfflineModeIsEnabled:
        problem = f"this service is offline (HF_HUB_OFFLINE), so it cannot read {name}; upload the texts"
        raise InputError(problem, field="corpus.hub") from None
    except httpx.HTTPError as error:
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if status in (400, 401, 403):
            raise InputError(f"the hub refuses {name} ({status}); check HF_TOKEN", field="corpus.hub") from None
        reason = status or type(error).__name__
        raise UnavailableError(f"the hub cannot be reached for {name} ({reason}); try again later") from error


class _Repository:
    def __init__(self, api: HfApi, name: str, revision: str) -> None:
        self._api, self._name, self._revision = api, name, revision
        self._listed: dict[str, list[str]] = {}

    def matching(self, pattern: str) -> list[str]:
        """`*` stays within a folder, unless the pattern has `**`."""
        path = PurePosixPath(pattern)
        folder = "/".join(takewhile(re.compile(r"[^*?\[]+").fullmatch, path.parts[:-1]))
        if path.is_absolute() or ".." in path.parts:
            return []
        glob = str(path).replace("**/", "*")
        return [
            file
            for file in self._list(folder)
            if fnmatchcase(file, glob) and ("**" in pattern or file.count("/") == glob.count("/"))
        ]

    def _list(self, folder: str) -> list[str]:
        if folder not in self._listed:
            self._listed[folder] = []
            with suppress(errors.RemoteEntryNotFoundError):
                tree = self._api.list_repo_tree(
                    self._name, folder, recursive=True, revision=self._revision, repo_type="dataset"
                )
                self._listed[folder] = [entry.path for entry in tree if isinstance(entry, RepoFile)]
        return self._listed[folder]


def _select(repository: _Repository, dataset: HubDataset, configs: object) -> list[str]:
    if dataset.files:
        return _data_files(repository.matching(dataset.files), f"matches {dataset.files!r}")
    if not configs:
        if not dataset.config and repository.matching(f"{PurePosixPath(dataset.name).name}.py"):
            raise InputError(
                f"{dataset.name} loads through a script, which is never run; "
                "name its data files with `files`, or upload the text",
                field="corpus.hub",
            )
        return _named_for_split(repository, dataset.config or ".", dataset.split)
    config = _choose_config(configs, dataset.config)
    folder = config.data_dir or "."
    if not config.data_files:
        return _named_for_split(repository, folder, dataset.split)
    patterns = _declared_patterns(config.data_files, dataset.split)
    files = [file for pattern in patterns for file in repository.matching(f"{folder}/{pattern}")]
    return _data_files(files, f"is in the split {dataset.split!r}")


def _choose_config(configs: object, asked: str | None) -> _Config:
    try:
        by_name = {config.config_name: config for config in TypeAdapter(list[_Config]).validate_python(configs)}
    except ValidationError:
        raise InputError("the data set's card is malformed; name its files", field="corpus.hub.files") from None
    marked = (name for name, config in by_name.items() if config.default or len(by_name) == 1)
    name = asked or next(marked, "default")
    if name not in by_name:
        raise InputError(f"name one of the data set's configs: {shown(*by_name)}", field="corpus.hub.config")
    return by_name[name]


def _declared_patterns(data_files: str | list[str | _SplitFiles], split: str) -> list[str]:
    patterns: dict[str, list[str]] = {}
    for entry in [data_files] if isinstance(data_files, str) else data_files:
        name, paths = ("train", entry) if isinstance(entry, str) else (entry.split, entry.path)
        patterns.setdefault(name, []).extend([paths] if isinstance(paths, str) else paths)
    if split not in patterns:
        raise InputError(f"name one of the data set's splits: {shown(*patterns)}", field="corpus.hub.split")
    return patterns[split]


def _named_for_split(repository: _Repository, folder: str, split: str) -> list[str]:
    """Files whose path has a word for the split. Where no path has any, all are the train split."""
    files = [file for file in repository.matching(f"{folder}/**") if _holds_data(file)]
    words = {file: set(re.findall("[a-z]+", str(PurePosixPath(file).relative_to(folder)))) for file in files}
    wanted = next((names for names in _SPLIT_WORDS if split in names), {split})
    if split != "train" or any(own & names for own in words.values() for names in _SPLIT_WORDS):
        files = [file for file in files if words[file] & wanted]
    files = _data_files(
        files, f"is named for the split {split!r}" + (f" in {folder!r}" if folder != "." else "")
    )
    if len(kinds := {(str(PurePosixPath(file).parent), format_of(file)) for file in files}) > 1:
        places = sorted(f"{parent}/*{ending}*" for parent, ending in kinds)
        raise InputError(f"say which files to read, as in {shown(*places)}", field="corpus.hub.files")
    return files


def _data_files(files: list[str], condition: str) -> list[str]:
    if data := sorted(set(filter(_holds_data, files))):
        return data
    raise InputError(
        f"no Parquet, JSON, JSON Lines, CSV or TSV file {condition}; check `config`, `split` and `files`",
        field="corpus.hub",
    )


def _holds_data(file: str) -> bool:
    # A text file would be read as one document, where the hub means one a line.
    name = PurePosixPath(file).name
    return is_readable(file) and format_of(file) != ".txt" and name not in _METADATA and name[0] != "."
