"""What the API refuses, and how. No worker runs, so experiments stay as they were submitted."""

import gzip
import json
import os
import random
import re
import shutil
import threading
from collections import Counter
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import httpx
import pytest

from accgap import examples
from accgap.client.client import Client
from accgap.client.local_spec import LocalSpec
from accgap.db.database import Database
from accgap.db.stored import pinned
from accgap.shared.datasets.presets import PRESETS
from accgap.shared.errors import InputError
from accgap.shared.settings import Settings
from accgap.shared.spec.experiment import EXAMPLES, Spec
from tests.support.deployments import Deployment, as_jsonl, environment, human_rows, tiny_spec
from tests.support.tiny_models import WORDS

COMMITS = ["a" * 40]


class Hub(BaseHTTPRequestHandler):
    """Answers for config.json as the hub does, by the model's name. It lists no weights."""

    def do_HEAD(self):
        is_listing = "/tree/" in self.path
        body = json.dumps([] if is_listing else {"architectures": ["GPT2LMHeadModel"]}).encode()
        refusals = {"gated": (403, "GatedRepo"), "nothing": (401, "RepoNotFound")}
        status, code = refusals.get(self.path.split("/")[2], (200, ""))
        self.send_response(status)
        headers = {
            "X-Error-Code": code,
            "X-Repo-Commit": COMMITS[-1],
            "ETag": '"1"',
            "Content-Length": len(body),
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root):
    with ExitStack() as stack:
        hub = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Hub))
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        stack.callback(hub.shutdown)
        env = environment(
            tmp_path_factory.mktemp("home"),
            model_root,
            HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
            HF_HOME=tmp_path_factory.mktemp("hub"),
            ACCGAP_MAX_UPLOAD_BYTES=500_000,
        )
        deployment = Deployment(env, stack)
        deployment.listen("api")
        yield deployment


@pytest.fixture
def spec(service, model_root):
    return tiny_spec(model_root, service.upload(as_jsonl(human_rows(200))))


def put(spec, path, value):
    *parents, key = path.split(".")
    for parent in parents:
        spec = spec.setdefault(parent, {})
    spec[key] = value


def detail(response, status):
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    return response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "value", "field", "fix"),
    [
        ("detector.learning_rat", 1, "detector.learning_rat", "did you mean `learning_rate`"),
        ("generators.a.model", "lab/nothing", "generators.a.model", "check the name"),
        ("generators.a.model", "lab/gated", "generators.a.model", "HF_TOKEN"),
        ("generators.a.model", "not a name!", "generators.a.model", "they look like"),
        ("generators.a.mode", "chat", "generators.a.model", "no chat template"),
        ("detector.model", "/elsewhere", "detector.model", "ACCGAP_MODEL_ROOTS"),
        ("domains.salad.samples", 201, "domains.salad.samples", "200"),
        ("text.length_tokens", 100, "domains.salad.samples", "length_tokens"),
        ("domains.salad.corpus.group_by", "author", "domains.salad.corpus.group_by", "choose from id, text"),
        ("domains.salad.corpus", {"path": "corpus.jsonl"}, "domains.salad.corpus", "/v1/datasets"),
        ("domains.salad.corpus", {"dataset": "0" * 32}, "domains.salad.corpus.dataset", "accgap data add"),
        ("generators.a", {"provider": "nobody", "model": "m"}, "generators.a.provider", "choose from openai"),
        ("generators.a", {"provider": "openai", "model": "gpt-4"}, "generators.a.model", "choose from"),
        ("generators.a", {"imported": "gpt4"}, "generators.a.imported", "`texts`"),
        ("generators.a.finetune", {"samples": 81}, "generators.a.finetune.samples", "at most 80"),
        ("generators", {}, "generators", "add one"),
        ("mixes.some.without", ["z"], "mixes.some", "choose from a, b"),
        ("pairs", [["a", "a"]], "pairs", "two generators"),
    ],
)
def test_a_bad_spec_is_refused_with_its_field_and_the_fix(service, spec, path, value, field, fix):
    before = service.get("/experiments").json()
    put(spec, path, value)
    response = service.http.post("/experiments", json=spec)
    assert fix in detail(response, 422)
    assert [fault["field"] for fault in response.json()["errors"]] == [field]
    assert service.get("/experiments").json() == before


def test_an_encoder_is_no_generator(service, spec, model_root):
    put(spec, "generators.a.model", str(model_root / "encoder"))
    assert "no causal language model" in detail(service.http.post("/experiments", json=spec), 422)


def test_a_model_root_cannot_be_left_by_a_relative_path(service, spec, model_root):
    put(spec, "detector.model", f"{model_root}{os.sep}..")
    assert "ACCGAP_MODEL_ROOTS" in detail(service.http.post("/experiments", json=spec), 422)


def test_a_hub_model_stays_at_its_first_commit(service, spec):
    def revision():
        return service.http.post("/experiments/plan", json=spec).json()["spec"]["generators"]["a"]["revision"]

    put(spec, "generators.a.model", "lab/open")
    assert revision() == "a" * 40
    COMMITS.append("b" * 40)
    assert revision() == "a" * 40
    put(spec, "generators.a.revision", "b" * 40)
    assert revision() == "b" * 40


def test_an_unfinished_experiment_has_null_cells_and_says_what_it_waits_for(service, spec):
    experiment = service.submit(spec)
    view = service.view(experiment)
    assert (view["status"], view["waits_for"]) == ("queued", "a light worker to start")
    matrix = service.get(f"/experiments/{experiment}/acc-gap").json()
    assert matrix["gap"] == matrix["accuracy"] == [[None, None], [None, None]]
    for route in ("results", "report.html", "texts", "scores", "graph"):
        service.get(f"/experiments/{experiment}/{route}")
    assert "choose from salad" in detail(service.http.get(f"/experiments/{experiment}/acc-gap?domain=x"), 404)


def test_an_idempotency_key_submits_once(service, spec):
    def submit():
        return service.http.post("/experiments", json=spec, headers={"Idempotency-Key": "once"})

    assert submit().json()["id"] == submit().json()["id"]
    spec["seed"] = 5
    assert "new key" in detail(submit(), 409)


def test_pages_hold_every_item_once(service, spec):
    experiment = [service.submit(spec) for _ in range(3)][-1]
    for path in ("/experiments", f"/experiments/{experiment}/jobs"):
        items, query = [], {"limit": 2}
        while query.get("cursor", True):
            page = service.get(path, **query).json()
            items, query["cursor"] = items + page["items"], page["next"]
        assert len(items) > 2
        assert items == service.get(path).json()["items"]


def test_the_spec_is_published_with_valid_examples(service):
    published = httpx.get(f"{service.url}/openapi.json").json()
    body = published["paths"]["/v1/experiments"]["post"]["requestBody"]["content"]["application/yaml"]
    assert body["schema"]["examples"] == EXAMPLES
    assert all(Spec(**example).domains for example in EXAMPLES)
    assert (
        set(re.findall(r"#/components/schemas/([\w-]+)", json.dumps(published)))
        <= published["components"]["schemas"].keys()
    )


@pytest.mark.parametrize(
    ("request_options", "status", "cause"),
    [
        ({"files": {"files": ("a.jsonl", b'{"text": "fine"}\n{"text": broken\n')}}, 422, "a.jsonl, line 2"),
        ({"files": {"files": ("a.csv", b"text,label\none,0\ntwo,1\n")}}, 422, "human"),
        ({"files": {"files": ("a.csv", b"x" * 600_000)}}, 413, "ACCGAP_MAX_UPLOAD_BYTES"),
        ({"files": {"files": ("a.csv", b"text\none\n")}, "data": {"textfield": "x"}}, 422, "text_field"),
        ({"json": {"path": "a.csv"}}, 422, "multipart"),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; filename="a.csv"\r\n\r\ntext\ncut sho',
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            422,
            "no whole file",
        ),
    ],
)
def test_a_failed_upload_names_its_cause_and_stores_nothing(service, request_options, status, cause):
    def stored():
        return {*service.home.glob("artifacts/**/*"), *service.home.glob("scratch/*")}

    before = stored()
    assert cause in detail(service.http.post("/datasets", **request_options), status)
    assert stored() == before


RELEASED = [
    "gpt1",
    "gpt2sm",
    "gpt2md",
    "gpt2lg",
    "gpt2xl",
    "gpt3",
    "gpt4",
    "gptneosm",
    "gptneomd",
    "gptneolg",
    "gptj",
    "llama7B",
    "llama13B",
]


def prose(seed):
    words = random.Random(seed).choices(WORDS, k=130)
    return " ".join(word + "." * (number % 10 == 9) for number, word in enumerate(words))


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """Made-up texts, laid out as the examples expect."""
    folder = tmp_path_factory.mktemp("examples")
    rows = ({"text": prose(number)} for number in range(1000))
    (folder / "imdb.jsonl.gz").write_bytes(gzip.compress(as_jsonl(rows).encode()))
    for domain, generator, split in product(("news", "review", "wiki"), RELEASED, ("train", "val", "test")):
        humans = [prose(f"{domain} {split} {number}") for number in range(2)]
        lines = [f"{text}|1\n{text[:100]} {prose(generator + text)}|0\n" for text in humans]
        file = folder / "generation_data" / domain / f"{generator}_{split}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("sequence|label\n" + "".join(lines))
    return folder


def plan_example(service, name, folder):
    with Client(service.url, service.http.headers["Authorization"].removeprefix("Bearer ")) as client:
        return client.plan(LocalSpec(Path(examples.__file__).with_name(f"{name}.yaml"), folder))


@pytest.mark.parametrize(
    ("name", "generate", "train", "evaluate"),
    [
        ("reviews", 2 * 4, 2, 2 * 3),
        ("cpu-replication", 0, 13 + 3, 16 * 14),
        ("paper-released", 0, 3 * 3 * (13 + 5), 3 * 3 * 19 * 14),
        ("paper-released-albert", 0, 3 * 3 * (13 + 5), 3 * 3 * 19 * 14),
        ("paper-plus-new", 3, 3 * (14 + 2), 3 * 16 * 15),
        ("paper-regenerated", 3 * (11 * 5 + 2 * 20), 3 * (13 + 5), 3 * 19 * 14),
    ],
)
def test_each_example_plans(service, example_files, name, generate, train, evaluate):
    with closing(Database(Settings(home=service.home))) as database:
        for preset in PRESETS.values():
            files = {"name": preset.name, "revision": preset.revision, "files": ["shard.parquet"]}
            pinned(database, ["dataset", preset.model_dump(exclude_defaults=True)], files.copy)
    planned = plan_example(service, name, example_files)
    jobs = Counter({kind: counts.total for kind, counts in planned.stages.items()})
    assert (jobs["generate"], jobs["train"], jobs["evaluate"]) == (generate, train, evaluate)
    assert (planned.estimated_usd > 0) == (name == "paper-regenerated")
    assert planned.estimated_usd < planned.budget_usd


def test_an_imported_generator_without_training_texts_is_refused(service, example_files, tmp_path):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "generation_data" / "review" / "gpt4_train.csv").unlink()
    with pytest.raises(InputError, match=r"domains.review.splits: `gpt4` has no texts for the train split"):
        plan_example(service, "paper-released", tmp_path)
