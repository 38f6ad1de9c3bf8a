"""Every command, make target and spec that the manual names exists as it is written."""

import re
import shlex

import pytest
import typer
import yaml
from jsonschema import Draft202012Validator

from accgap.cli import commands_service
from accgap.cli.exit_codes import EXIT_CODES
from accgap.cli.main import app
from accgap.client.spec_schema import spec_schema
from accgap.shared.provider_file import load_providers
from tests.support.manual import PAGES, ROOT, blocks, inline_code

CLI = typer.main.get_command(app)
SCHEMA = spec_schema()
TARGETS = set(re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE))
# At the start of a command, or after `docker compose exec SERVICE` and the like.
START = r"(?:^|[;&|(]|\bcompose (?:exec|run)(?: -\S+)* \S+)\s*(?:exec |\w+=\S+ )*(?:\S*/bin/)?"
OTHER_PROGRAMS_KEYS = {"services", "scrape_configs"}
SOME_DOMAINS = {"domains": {"some": {"corpus": {"preset": "imdb"}}}}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class EditorLoader(yaml.SafeLoader):
    """Editors read YAML 1.2, in which `5e-6` is a number."""


EditorLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\d+e-?\d+$"), list("0123456789"))


def calls(page, program):
    """Each call's words, and whether it is meant to be run as it stands."""
    scripts = [line for block in blocks(page, "sh", "bash") for line in block.replace("\\\n", " ").splitlines()]
    for lines, is_whole in ((scripts, True), (inline_code(page), False)):
        for line in lines:
            for found in re.finditer(rf"{START}{program} ", line):
                yield words_of(line[found.end() :]), is_whole


def words_of(arguments):
    lexer = shlex.shlex(arguments, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        if not word.strip(lexer.punctuation_chars):
            break
        words.append(word.removesuffix("...").strip("[]"))
    return [word for word in words if word]


def fault_in(words, is_whole):
    command, words = CLI, list(words)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return f"no command {name}"
        command = command.commands[name]
    options = {name: param for param in command.params for name in param.opts if name.startswith("-")}
    arguments, given = [], set()
    while words:
        word = words.pop(0)
        name, has_value, _ = word.partition("=")
        if not word.startswith("-") or " " in word:
            arguments.append(word)
        elif name in options:
            given.add(options[name].name)
            words = words if options[name].is_flag or has_value else words[1:]
        elif name != "--help":
            return f"no option {name}"
    places = [param for param in command.params if param.param_type_name == "argument"]
    if len(arguments) > len(places) and all(place.nargs == 1 for place in places):
        return "too many arguments"
    given |= {place.name for place in places[: len(arguments)]}
    missing = [param.name for param in command.params if param.required and param.name not in given]
    return f"no {missing[0]}" if missing and is_whole else None


def leaves(command, path=()):
    if not hasattr(command, "commands"):
        return {path: command}
    return {
        key: leaf for name, sub in command.commands.items() for key, leaf in leaves(sub, (*path, name)).items()
    }


def as_spec(document):
    """A block may hold some of a spec's keys, a domain's keys, or generators."""
    if document.keys() & SCHEMA["properties"].keys():
        return SOME_DOMAINS | document
    if document.keys() & SCHEMA["$defs"]["Domain"]["properties"].keys():
        return {"domains": {"some": document}}
    return SOME_DOMAINS | {"generators": document}


def faults_of(spec):
    return [f"{error.json_path}: {error.message}" for error in Draft202012Validator(SCHEMA).iter_errors(spec)]


@each_page
def test_commands_and_options_exist(page):
    faults = {" ".join(words): fault_in(words, is_whole) for words, is_whole in calls(page, "accgap")}
    assert {call: fault for call, fault in faults.items() if fault} == {}


@each_page
def test_make_targets_exist(page):
    assert {word for words, _ in calls(page, "make") for word in words if "=" not in word} <= TARGETS


@each_page
def test_specs_fit_the_schema(page, tmp_path):
    for block in blocks(page, "yaml"):
        document = yaml.load(block, EditorLoader)
        if any(
            isinstance(value, dict) and {"models", "base_url"} & value.keys() for value in document.values()
        ):
            (tmp_path / "providers.yaml").write_text(block)
            assert document.keys() <= load_providers(tmp_path / "providers.yaml").keys()
        elif not document.keys() & OTHER_PROGRAMS_KEYS:
            assert faults_of(as_spec(document)) == []


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.name)
def test_examples_fit_the_schema(example):
    assert faults_of(yaml.load(example.read_text(), EditorLoader)) == []


def test_the_check_finds_what_is_wrong(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "`accgap lsit` and `make tset`\n```sh\n"
        "ID=$(.venv/bin/accgap submit a.yaml --prio 3)  # accgap nothing\n"
        "docker compose exec -T api accgap token crate ada\n"
        "accgap figure 1 heatmap\n"
        "A=1 accgap status 1 2 | cat\n"
        "pg_dump --username accgap --format custom\n```\n"
    )
    found = [fault_in(*call) for call in calls(page, "accgap")]
    assert found == ["no option --prio", "no command crate", "no out", "too many arguments", "no command lsit"]
    assert list(calls(page, "make")) == [(["tset"], False)]


@pytest.mark.parametrize(
    "domain",
    [
        {"corpus": {"path": "a.csv"}, "samples": 5},
        {"corpus": {"path": "a.csv"}, "sample": 500},
        {"corpus": {"text_field": "body"}},
        {"texts": {"path": "a.csv", "human": 1}},
    ],
)
def test_the_schema_refuses_a_wrong_domain(domain):
    Draft202012Validator.check_schema(SCHEMA)
    assert faults_of({"domains": {"some": domain}})


def test_the_cli_page_has_every_command_and_exit_status():
    page = ROOT / "docs" / "cli.md"
    operators = leaves(typer.main.get_command(commands_service.app))
    named = [tuple(words) for words, _ in calls(page, "accgap")]
    for path, command in leaves(CLI).items():
        if path not in operators:
            assert any(words[: len(path)] == path for words in named), path
            assert any("--json" in param.opts for param in command.params), path
    listed = {int(status) for status in re.findall(r"^\| (\d+) \|", page.read_text(), re.MULTILINE)}
    assert listed == {0, 130, *EXIT_CODES.values()}
