"""What works with no service: help, `init`, reading a spec, and saying that there is no service."""

import inspect
import json
import re
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate

import accgap
from accgap.cli import commands_detectors, commands_experiments, starter
from accgap.client.home import Home
from accgap.client.local_spec import LocalSpec
from accgap.client.wording import outlook, printable
from accgap.shared.detector_views import DEFAULT_FPR
from accgap.shared.settings import load_settings
from accgap.shared.views import ExperimentSummary, JobStatus
from tests.support.commands import Shell
from tests.support.corpora import prose
from tests.support.servers import free_port

ID = "0" * 32


@pytest.fixture
def shell(monkeypatch, capsys, tmp_path):
    return Shell(monkeypatch, capsys, tmp_path)


def read_spec(path):
    """As it would be submitted, and the uploads that it would make."""
    uploads = []
    spec = LocalSpec(path).with_uploads(lambda file, options: uploads.append((file.resolve(), options)) or ID)
    validate(
        yaml.safe_load(Path(path).read_text()),
        json.loads(Path(path).with_name(starter.SCHEMA_FILE).read_text()),
    )
    return spec, uploads


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "accgap.cli", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = set(re.findall(r"\| +(\w+)$", imported, re.MULTILINE))
    assert "typer" in packages
    assert not packages & {"httpx", "numpy", "pandas", "pydantic", "sqlalchemy", "torch", "yaml"}


def test_the_package_has_each_name_that_it_lists():
    assert [getattr(accgap, name).__name__ for name in accgap.__all__] == accgap.__all__
    assert not hasattr(accgap, "httpx")


def test_init_writes_a_spec_whose_commented_keys_are_valid_too(shell):
    assert shell.json("init") == {"spec": "study.yaml", "schema": "accgap.schema.json"}
    text = Path("study.yaml").read_text()
    assert text.startswith("# yaml-language-server: $schema=./accgap.schema.json\n")
    assert json.loads(Path("accgap.schema.json").read_text()) == shell.json("schema")
    Path("study.yaml").write_text(re.sub(r"^( *)# (?=\w+: [\[{])", r"\1", text, flags=re.MULTILINE))
    spec, _ = read_spec("study.yaml")
    assert {"ensembles", "mixes", "baselines", "budget"} <= spec.keys()
    assert list(spec["generators"]) == ["gpt2", "gpt2-medium", "luna"]


def test_init_overwrites_nothing(shell):
    for name in ("study.yaml", "accgap.schema.json"):
        Path(name).write_text("mine")
    assert "File exists" in shell("init", status=2).err
    shell("init", "other.yaml", "--example", "reviews")
    assert Path("study.yaml").read_text() == Path("accgap.schema.json").read_text() == "mine"
    assert Path("other.yaml").read_text().endswith(starter.examples()["reviews"])


def test_init_fits_a_spreadsheets_csv(shell):
    data = Path("no: #1 [é].csv")
    rows = "".join(f"{number};{prose(number)};{prose(-number)}\r\n" for number in range(300))
    data.write_text(f"Nr;Titel;Inhalt\r\n{rows}", encoding="utf-8-sig")
    assert "300 rows" in shell("init", "specs/a.yaml", "--data", data, "--text-field", "Inhalt").err
    spec, [(file, _)] = read_spec("specs/a.yaml")
    assert spec["domains"] == {
        "no: #1 [é]": {"corpus": {"dataset": ID, "text_field": "Inhalt"}, "samples": 150, "split": [6, 0, 4]}
    }
    assert file == data.resolve()


def test_init_gives_labelled_texts_their_own_domains(shell):
    rows = "".join(f"{prose(n)},{n % 2},{('news', 'yes')[n // 20]}\n" for n in range(40))
    Path("essays.csv").write_text(f"text,label,domain\n{rows}")
    assert "--human-label" in shell("init", "--data", "essays.csv", status=2).err
    shell("init", "--data", "essays.csv", "--human-label", "1")
    spec, uploads = read_spec("study.yaml")
    assert spec["domains"] == {name: {"texts": {"dataset": ID, "domain": name}} for name in ("news", "yes")}
    assert "generators" not in spec
    assert {options.human_label for _, options in uploads} == {"1"}


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["init", "reviews.csv"], "after --data"),
        (["init", "--example", "../x"], "choose one of"),
        (["init", "--data", "nothing.csv"], "no such file"),
        (["plan", "nothing.yaml"], "accgap init"),
        (["plan", "~nobody-at-all/study.yaml"], "accgap init"),
        (["init", "--text-field", "body"], "with --data"),
        (["detect", "abc", "text", "--corpus"], "with --file"),
        (["detect", "abc", "text", "--file", "a.csv"], "not both"),
        (["user", "set", "ada"], "--weight"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(shell, arguments, fix):
    assert fix in shell(*arguments, status=2).err
    assert list(Path().iterdir()) == []


def test_a_dict_is_left_as_it_is_and_its_paths_start_from_the_working_folder(shell):
    Path("a.csv").touch()
    baseline = {"method": "binoculars", "model": "./a", "second_model": "./b"}
    written = {"domains": {"d": {"corpus": {"path": Path("a.csv")}}}, "baselines": {"b": baseline}}
    spec = LocalSpec(written).with_uploads(lambda *_: ID)
    assert spec["domains"]["d"]["corpus"] == {"dataset": ID}
    assert spec["baselines"]["b"]["second_model"] == str(Path("b").resolve())
    assert (written["domains"]["d"]["corpus"], baseline["model"]) == ({"path": Path("a.csv")}, "./a")


def test_every_model_folder_starts_from_the_specs_folder(shell):
    written = {
        "domains": {"d": {"corpus": {"preset": "imdb"}}},
        "generators": {"g": {"model": "./g", "provider": None}, "hub": {"model": "owner/name"}},
        "detector": {"model": "../encoder"},
        "baselines": {"b": {"method": "binoculars", "model": "./a", "second_model": "./b"}},
    }
    (folder := Path("specs").resolve()).mkdir()
    (folder / "study.yaml").write_text(yaml.safe_dump(written))
    spec = LocalSpec("specs/study.yaml").with_uploads(lambda *_: ID)
    assert [found["model"] for found in spec["generators"].values()] == [str(folder / "g"), "owner/name"]
    assert spec["detector"]["model"] == str(folder.parent / "encoder")
    assert [spec["baselines"]["b"][key] for key in ("model", "second_model")] == [
        str(folder / name) for name in "ab"
    ]


def test_a_tilde_that_names_no_user_is_part_of_a_files_name(shell):
    Path("~$reviews.csv").touch()
    spec = LocalSpec({"domains": {"d": {"corpus": {"path": "~$reviews.csv"}}}})
    assert spec.with_uploads(lambda file, _: file.name)["domains"]["d"]["corpus"] == {
        "dataset": "~$reviews.csv"
    }
    with pytest.raises(accgap.InputError, match=r"corpus\.path: there is no ~my-data"):
        LocalSpec({"domains": {"d": {"corpus": {"path": "~my-data/reviews.csv"}}}})


def test_the_commands_copies_of_the_services_values_are_true():
    assert commands_experiments.JobStatus == JobStatus
    assert inspect.signature(commands_detectors.detect).parameters["fpr"].default == DEFAULT_FPR


def test_the_token_is_not_sent_to_a_dead_services_port_or_to_another_url(shell):
    home, url = Home(load_settings()), f"http://127.0.0.1:{free_port()}"
    home.save_token("secret")
    with home.announce(url), pytest.raises(accgap.UnreachableError, match="accgap serve"):
        accgap.Client()
    with pytest.raises(accgap.InputError, match="ACCGAP_TOKEN"):
        accgap.Client(url)
    with pytest.raises(accgap.InputError, match="not the URL"):
        accgap.Client(url.removeprefix("http://"), "token")


def test_a_client_that_outlives_its_service_does_not_call_the_old_port(shell):
    home = Home(load_settings())
    home.save_token("secret")
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        with home.try_to_own(), home.announce(f"http://127.0.0.1:{stranger.getsockname()[1]}"):
            client = accgap.Client(retries=0)
        with client, pytest.raises(accgap.UnreachableError, match="accgap serve"):
            client.me()
        assert not select.select([stranger], [], [], 0)[0]


def test_the_outlook_has_the_place_in_the_queue_and_the_eta():
    known = {"status": "queued", "waits_for": None, "queue_position": 3, "eta_seconds": 1500}
    assert (
        outlook(ExperimentSummary.model_construct(**known))
        == "queued, number 3 in the queue, about 25 min left"
    )


@given(st.text())
def test_printable_text_holds_no_control_character(text):
    shown = printable(text)
    assert len(shown) == len(text)
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", shown)
    assert shown == text or not text.isprintable()
