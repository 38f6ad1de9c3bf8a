"""Anyone can publish a model, so its files are not trusted. Here they are loaded as a worker does."""

import json
import os
import pickle
import shutil

import pytest
import torch
from huggingface_hub import constants

from accgap.shared.errors import InputError
from accgap.shared.models import folder_digest
from accgap.shared.plan.params import PinnedModel
from accgap.workers.detectors.base import untrained_classifier
from accgap.workers.downloads import model_folder
from accgap.workers.generators.engine import Request
from accgap.workers.generators.loading import load_generator
from accgap.workers.generators.prompts import encode

COMMIT = "ab" * 20
LOADERS = {
    "c": lambda folder: load_generator(folder, torch.float32),
    "encoder": lambda folder: untrained_classifier(folder, 64, "float32", 0),
}


@pytest.fixture(params=["root", "hub"])
def published(request, tmp_path, model_root, monkeypatch):
    """Copies a tiny model to a root or into the hub's cache. Returns that folder, and how a worker gets it."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    is_hub = request.param == "hub"
    folder = tmp_path / (f"hub/models--lab--model/snapshots/{COMMIT}" if is_hub else "root/model")

    def fetch():
        name, revision = ("lab/model", COMMIT) if is_hub else (str(folder), folder_digest(folder))
        model = PinnedModel(name=name, revision=revision)
        return model_folder(model, [tmp_path / "root"], folder_digest, lambda: None)

    return lambda name: (shutil.copytree(model_root / name, folder), fetch)


def edit(file, **changes):
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | changes))


@pytest.mark.parametrize(
    ("file", "key", "shape"),
    [
        ("tokenizer_config.json", "vocab", str),
        ("tokenizer_config.json", "merges_file", os.path.relpath),
        ("tokenizer_config.json", "init_inputs", lambda path: [str(path)]),
        ("tokenizer_config.json", "fast_tokenizer_files", lambda path: ["../" * 20 + str(path)[1:]]),
        ("special_tokens_map.json", "vocab", str),
        ("config.json", "transformers_weights", str),
        ("model.safetensors.index.json", "weight", str),
    ],
)
def test_a_model_cannot_point_to_another_file(published, tmp_path, file, key, shape):
    folder, fetch = published("encoder")
    secret = tmp_path / "tokenizer.1.0.json"
    edit(folder / file, **{key: shape(secret)})
    assert fetch() == folder  # a stale path does no harm
    secret.write_text("secret")
    with pytest.raises(InputError, match=f"`{key}` in this model's {file} names a file outside"):
        fetch()


@pytest.mark.parametrize(
    ("file", "settings", "cause"),
    [
        ("config.json", {"_attn_implementation": "lab/kernel"}, "code to download"),
        ("config.json", {"attn_implementation": {"": "lab/kernel"}}, "code to download"),
        ("adapter_config.json", {"base_model_name_or_path": "lab/other"}, "another model"),
    ],
)
def test_a_model_cannot_have_more_fetched(published, file, settings, cause):
    folder, fetch = published("c")
    edit(folder / file, **settings)
    with pytest.raises(InputError, match=cause):
        fetch()


@pytest.mark.parametrize("name", LOADERS)
def test_a_models_own_code_is_not_run(published, tmp_path, name):
    folder, fetch = published(name)
    (folder / "custom_generate").mkdir()
    for file in ("own.py", "custom_generate/generate.py"):
        (folder / file).write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    classes = ("AutoConfig", "AutoModel", "AutoModelForCausalLM", "AutoModelForSequenceClassification")
    edit(folder / "config.json", auto_map=dict.fromkeys(classes, "own.Own"), trust_remote_code=True)
    edit(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Own"] * 2}, trust_remote_code=True)
    LOADERS[name](fetch())  # with the library's classes
    edit(folder / "config.json", model_type="own")
    with pytest.raises(InputError, match="cannot be a"):
        LOADERS[name](fetch())
    assert not (tmp_path / "ran").exists()


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", LOADERS)
def test_pickled_weights_run_nothing(published, tmp_path, name):
    folder, fetch = published(name)
    (folder / "model.safetensors").unlink()
    torch.save({"weight": MakesFolder(tmp_path / "ran")}, folder / "pytorch_model.bin")
    with pytest.raises((pickle.UnpicklingError, InputError), match="Weights only load failed"):
        LOADERS[name](fetch())
    assert not (tmp_path / "ran").exists()


def chat(tokenizer, prompt):
    return encode(tokenizer, Request(prompt=prompt, seed=0, expected_tokens=5, enough=bool, chat=True))


def test_a_chat_template_runs_in_a_sandbox(published, tmp_path):
    folder, fetch = published("c")
    (folder / "chat_template.jinja").write_text(
        f"{{{{ cycler.__init__.__globals__.os.mkdir('{tmp_path}/ran') }}}}"
    )
    with pytest.raises(InputError, match="unsafe"):
        chat(LOADERS["c"](fetch())[1], "the house")
    assert not (tmp_path / "ran").exists()


def test_an_instruction_is_text_and_no_template(model_root):
    tokenizer = LOADERS["c"](model_root / "c")[1]
    assert "hou se" in tokenizer.decode(chat(tokenizer, "{{ 'hou se' | replace(' ', '') }}"))
