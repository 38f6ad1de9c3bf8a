"""Each stated limit, as a client meets it."""

import re
import socket
import time
from contextlib import closing
from http.client import HTTPResponse

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.api_thread import detail

MIB = 2**20
QUICK_CPU_SECONDS = 10  # far above what a refusal takes, and far below doing what was asked


def answer_before_the_end(api, client, method, path, kind):
    """Announces a terabyte and sends 32 MiB, so a route that waits for all of it times out."""
    headers = {"Host": "test", "Content-Type": kind, "Content-Length": MIB**2, **client.headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection(("127.0.0.1", api.port), timeout=30) as connection:
        connection.sendall(f"{method} {path} HTTP/1.1\r\n{head}\r\n".encode() + b" " * 32 * MIB)
        with closing(HTTPResponse(connection)) as response:
            response.begin()
            return response.status


def test_no_route_reads_a_body_without_bound(api):
    admin = api.client_for("root", "admin")
    writes = [
        (method, re.sub(r"\{\w+\}", "1", route.path_format), getattr(route, "openapi_extra", None) or {})
        for route in iter_route_contexts(api.app.routes)
        for method in (route.methods or set()) - {"GET", "HEAD"}
    ]
    assert len(writes) > 10
    for method, path, described in writes:
        kinds = list(described.get("requestBody", {}).get("content", {}))
        status = answer_before_the_end(api, admin, method, path, (kinds or ["application/json"])[0])
        assert status in ((404, 413) if kinds else (200, 404)), (method, path)


def bomb(merged):
    lines = [
        f"l{n}: &l{n} " + (f"{{<<: [{f'*l{n - 1}, ' * 9}]}}" if merged else f"[{f'*l{n - 1}, ' * 9}]")
        for n in range(1, 10)
    ]
    return "\n".join(["l0: &l0 {x: y}", *lines])


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("#" * (256 * 1024 + 1), "256 KiB"),
        ("a: " + "[" * 21 + "]" * 21, "20 levels"),
        ("a: " + "[" * 100_000 + "]" * 100_000, "20 levels"),
        ('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "20 levels"),
        ("a: &a [*a]", "20 levels"),
        (bomb(merged=False), "50,000 values"),
        (bomb(merged=True), "50,000 values"),
    ],
    ids=["size", "deep", "very deep", "very deep JSON", "cycle", "aliases", "merges"],
)
def test_a_document_past_a_limit_is_refused_quickly(ada, body, limit):
    started = time.process_time()
    assert limit in detail(ada.post("/v1/experiments", content=body), 413)
    assert time.process_time() - started < QUICK_CPU_SECONDS


def copies(value, count):
    return {f"n{number}": value for number in range(count)}


@pytest.mark.parametrize(
    ("change", "field", "limit"),
    [
        (lambda spec: spec["generators"].update(copies(spec["generators"]["a"], 99)), "generators", "100"),
        (lambda spec: spec["domains"].update(copies(spec["domains"]["salad"], 20)), "domains", "20"),
        (lambda spec: spec.update(mixes=copies({}, 101)), "mixes", "100"),
        (
            lambda spec: spec.update(baselines=copies({"method": "rank", "model": "m"}, 31)),
            "baselines",
            "30",
        ),
        (lambda spec: spec["detector"].update(seeds=list(range(21))), "detector.seeds", "20"),
        (lambda spec: spec["domains"]["salad"].update(samples=200_001), "domains.salad.samples", "200000"),
    ],
    ids=["generators", "domains", "mixes", "baselines", "seeds", "samples"],
)
def test_a_spec_just_past_a_limit_is_refused(ada, spec, change, field, limit):
    change(spec)
    assert re.match(rf"{field}: .*\b{limit}\b", detail(ada.post("/v1/experiments", json=spec), 422))


def test_millions_of_jobs_are_refused_quickly(ada, spec):
    generator = spec["generators"]["a"]
    spec["generators"] = {f"g{n}": generator | {"sampling": {"top_k": n}} for n in range(100)}
    spec["domains"] = {f"d{n}": spec["domains"]["salad"] | {"samples": 100 + n} for n in range(20)}
    spec["detector"]["seeds"] = list(range(20))
    started = time.process_time()
    assert "30,000 jobs" in detail(ada.post("/v1/experiments", json=spec), 413)
    assert time.process_time() - started < QUICK_CPU_SECONDS


def test_a_form_has_few_and_short_fields(ada):
    for fields, limit in [(copies("x", 21), "20 fields"), ({"text_field": "x" * 4097}, "4096 bytes")]:
        assert limit in detail(
            ada.post("/v1/datasets", data=fields, files={"files": ("a.csv", b"text\na")}), 413
        )
