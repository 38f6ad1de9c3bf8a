"""What a spec may name. Every file and address here is the test's own."""

import os
import select
import shutil
import socket
from unittest.mock import patch

import pytest

from tests.support.api_thread import detail
from tests.support.fake_hub import Repository

MODEL_PLACES = {
    "generator": lambda spec, named: spec["generators"].update(a=named),
    "detector": lambda spec, named: spec["detector"].update(named),
    "baseline": lambda spec, named: spec.update(baselines={"b1": {"method": "fast-detectgpt", **named}}),
}
CORPUS_PLACES = {
    "domain": lambda spec, corpus: spec["domains"]["salad"].update(corpus=corpus),
    "finetune": lambda spec, corpus: spec["generators"]["a"].update(finetune={"corpus": corpus}),
}


def refusal(client, spec):
    before = client.get("/v1/experiments").json()
    cause = detail(client.post("/v1/experiments", json=spec), 422)
    assert client.get("/v1/experiments").json() == before
    return cause


@pytest.fixture(scope="module")
def private(open_root, model_root):
    """A sound model beside a root, in a folder whose name starts with the root's."""
    folder = shutil.copytree(model_root / "a", f"{open_root}-private")
    (open_root / "link").symlink_to(folder)
    shutil.copytree(folder, open_root / "linked-file", ignore=shutil.ignore_patterns("tokenizer.json"))
    (open_root / "linked-file" / "tokenizer.json").symlink_to(f"{folder}/tokenizer.json")
    shutil.copytree(folder, open_root / "linked-folder")
    (open_root / "linked-folder" / "additional_chat_templates").symlink_to(folder)
    return folder


@pytest.fixture
def address():
    """A connection would wait in the listener's queue."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize("place", MODEL_PLACES)
def test_a_model_outside_the_roots_is_refused(ada, spec, open_root, private, place):
    inside = [f"../{os.path.split(private)[1]}", "link", "linked-file", "linked-folder"]
    for name in (private, os.path.relpath(private), "~/model", *(f"{open_root}/{rest}" for rest in inside)):
        MODEL_PLACES[place](spec, {"model": name})
        assert "ACCGAP_MODEL_ROOTS" in refusal(ada, spec), name


def test_a_link_that_stays_under_the_roots_is_allowed(ada, spec, open_root, model_root):
    shutil.copytree(model_root / "a", open_root / "links", copy_function=os.symlink)
    spec["generators"]["a"]["model"] = str(open_root / "links")
    assert ada.post("/v1/experiments/plan", json=spec).is_success


@pytest.mark.parametrize("place", MODEL_PLACES)
def test_a_revision_is_not_opened_as_a_file(ada, spec, tmp_path, place):
    (tmp_path / "secret").write_text("secret")
    for revision in (str(tmp_path / "secret"), "../" * 20 + str(tmp_path / "secret")[1:]):
        MODEL_PLACES[place](spec, {"model": "lab/model", "revision": revision})
        with patch("builtins.open", wraps=open) as opened:
            assert "branch, tag or commit" in refusal(ada, spec)
        assert "secret" not in str(opened.call_args_list)


@pytest.mark.parametrize("place", MODEL_PLACES)
def test_a_model_is_no_address(ada, spec, address, place):
    for name in (f"http://{address}/model", f"{address}/model", f"@{address}/model", f"//{address}/model"):
        MODEL_PLACES[place](spec, {"model": name})
        assert "name" in refusal(ada, spec)


def test_a_provider_is_no_address_and_takes_none(ada, spec, address):
    url = f"http://{address}/v1"
    spec["generators"]["a"] = {"provider": url, "model": "m"}
    assert "there is no provider" in refusal(ada, spec)
    spec["generators"]["a"] = {"provider": "openai", "model": url}
    assert "has no model" in refusal(ada, spec)
    for key in ("base_url", "api_key_env", "trust_remote_code"):
        spec["generators"]["a"] = {"provider": "openai", "model": "gpt-6-luna", key: url}
        assert f"{key}: unknown key" in refusal(ada, spec)


@pytest.mark.parametrize("place", CORPUS_PLACES)
def test_a_corpus_is_neither_a_path_nor_an_address(ada, spec, hub, tmp_path, address, place):
    file = tmp_path / "private.jsonl"
    file.write_text('{"text": "private"}\n')
    hub.repositories["lab/texts"] = Repository({"train.jsonl": b'{"text": "public"}\n'})
    for name in (str(file), file.as_uri(), "../" * 20 + str(file)[1:], f"http://{address}/train.jsonl"):
        parts = [{"hub": {"name": "lab/texts", key: name}} for key in ("files", "revision", "config")]
        for corpus in ({"path": name}, {"dataset": name}, {"hub": name}, *parts):
            CORPUS_PLACES[place](spec, corpus)
            assert "corpus" in refusal(ada, spec).partition(":")[0], corpus


def test_a_data_sets_card_cannot_point_elsewhere(ada, spec, hub, tmp_path, address):
    (tmp_path / "private.jsonl").write_text('{"text": "private"}\n')
    for name in (str(tmp_path / "private.jsonl"), f"http://{address}/train.jsonl"):
        hub.repositories["lab/card"] = Repository({"train.jsonl": b"{}"}, {"configs": [{"data_files": name}]})
        spec["domains"]["salad"]["corpus"] = {"hub": "lab/card"}
        assert "corpus.hub" in refusal(ada, spec)


def test_yaml_builds_no_python_objects(ada, tmp_path):
    body = f"name: !!python/object/apply:os.mkdir ['{tmp_path}/made']"
    assert "not valid YAML" in detail(ada.post("/v1/experiments", content=body), 422)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "body",
    [
        r'{"\ud800": 1}',
        r'{"\ud800": 1, "\ud800": 2}',
        r'{"domains": {"\ud800": {}}}',
        r'{"name": "\u0000"}',
        '{"seed": ' + "9" * 5000 + "}",
        "name: 2024-13-45",
        "name: !!int ''",
        "name: !!bool maybe",
        "name: !!timestamp soon",
        "? [1]\n: 2",
    ],
    ids=lambda body: body[:30],
)
def test_what_a_parser_chokes_on_is_the_clients_error(ada, body):
    assert detail(ada.post("/v1/experiments", content=body), 422)
