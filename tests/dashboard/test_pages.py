"""What the pages say, against the API's exports."""

import csv
import io
import re
from html import unescape
from itertools import product

import pandas as pd
import pytest
import yaml

from accgap.api.dashboard.spec_text import examples
from tests.support.browser import DOMAINS, GENERATORS, MARKUP, form_value


@pytest.fixture(scope="module")
def ada(site):
    return site.signed_in("ada")


@pytest.fixture(scope="module")
def exported(site, study):
    texts, scores = (
        pd.read_parquet(io.BytesIO(site.service.get(f"/experiments/{study}/{name}").content))
        for name in ("texts", "scores")
    )
    return scores.merge(texts.drop(columns="domain"), left_on="text_id", right_on="id")


def post(client, path, **fields):
    return client.post(path, data={"csrf": client.csrf, **fields})


def found(pattern, response):
    return [unescape(match) for match in re.findall(pattern, response.text, re.DOTALL)]


def wrong_counts(response):
    """Of the machine texts, then of the human ones."""
    return [tuple(map(int, counts.split(" of "))) for counts in found(r"called \w+: (\d+ of \d+)", response)]


def test_names_and_texts_stay_text(ada, pages):
    for name, address in pages.items():
        response = ada.get(address)
        assert response.status_code == 200, name
        assert not re.search("<x-tag|<img src=x", response.text), name
        assert "unsafe" not in response.headers["Content-Security-Policy"]
        assert name == "pool" or re.search("&lt;(x-tag|img src=x)", response.text), name
    assert f"{MARKUP} study" in found(r'<th scope="row" class="name"><a [^>]*>(.*?)</a>', ada.get("/ui/"))


@pytest.mark.parametrize("tested_in", [0, 1])
def test_a_cell_lists_the_surest_mistakes(ada, study, exported, tested_in):
    query = {"domain": DOMAINS[0], "row": 0, "column": 2 * tested_in + 1, "shown": "transfer" * tested_in}
    response = ada.get(f"/ui/experiments/{study}/cell", params=query)
    scores = exported[(exported.detector == GENERATORS[0]) & (exported.trained_domain == DOMAINS[0])]
    scores = scores[scores.domain == DOMAINS[tested_in]]
    missed = scores[(scores.generator == GENERATORS[1]) & ~scores.prediction].sort_values("score")
    accused = scores[(scores.generator == "human") & scores.prediction].sort_values("score", ascending=False)
    assert len(missed) + len(accused) > 0
    assert wrong_counts(response) == [(len(missed), 40), (len(accused), 40)]
    assert found(r'class="passage">(.*?)</p>', response) == [*missed.text[:10], *accused.text[:10]]


def test_a_baselines_mistakes_add_up_to_its_accuracy(site, ada, study):
    asked = {"domain": DOMAINS[1], "baseline": f"{MARKUP} likely"}
    accuracy = site.service.get(f"/experiments/{study}/acc-gap", **asked).json()["accuracy"]
    for row, column in product(range(2), repeat=2):
        query = {"domain": DOMAINS[1], "shown": f"baseline:{MARKUP} likely", "row": row, "column": column}
        wrong, total = map(
            sum, zip(*wrong_counts(ada.get(f"/ui/experiments/{study}/cell", params=query)), strict=True)
        )
        assert 1 - wrong / total == pytest.approx(accuracy[row][column])


def test_a_comparison_shows_b_minus_a(site, ada, study, pages):
    domains = site.service.get(f"/experiments/{study}/results").json()["domains"]
    a, b = (pd.DataFrame(domains[name]["acc_gap"]["accuracy"]) for name in DOMAINS)
    response = ada.get(pages["compare"] + "&metric=accuracy")
    shown = re.findall(r">([−\d.]+)</td>", response.text.partition('id="difference"')[2])
    expected = (100 * (b - a)).to_numpy().ravel()
    assert [float(cell.replace("−", "-")) for cell in shown] == pytest.approx(expected, abs=0.051)


def test_every_download_works_and_keeps_names_as_text(ada, pages):
    offered = ("results", "transfer", "baseline", "recommendation", "detector")
    links = {link for name in offered for link in found(r'href="(/ui/files/[^"]*)"', ada.get(pages[name]))}
    assert len(links) > 50
    for link in sorted(link for link in links if not re.search(r"\.(pdf|png|md)\b", link)):
        response = ada.get(link)
        assert response.status_code == 200, link
        assert "script-src" not in response.headers["Content-Security-Policy"]
        if re.search(r"\.(svg|html|tex)\b", link):
            assert "<x-tag" not in response.text, link
        if ".csv" in link:
            assert not any(
                cell.startswith("=") for row in csv.reader(io.StringIO(response.text)) for cell in row
            )


def test_a_spec_is_submitted_once_and_only_as_it_was_checked(site, ada, spec, study):
    text = yaml.safe_dump(spec | {"name": "twice"}, sort_keys=False)
    key = form_value(post(ada, "/ui/new", spec=text), "key")
    edited = post(ada, "/ui/new", spec=text.replace("twice", "edited"), key=key)
    assert (edited.status_code, "Dry run" in edited.text) == (200, True)
    assert len({post(ada, "/ui/new", spec=text, key=key).headers["Location"] for _ in range(2)}) == 1
    names = [experiment["name"] for experiment in site.service.get("/experiments").json()["items"]]
    assert (names.count("twice"), names.count("edited")) == (1, 0)


def test_a_follow_up_is_submitted_once(site, pages):
    eve = site.signed_in("eve")
    site.cap("eve", 0)
    page = eve.get(
        pages["recommendation"], params={"threshold": "100", "costs": f"{GENERATORS[0]}=5\r\n{GENERATORS[1]}=2"}
    )
    [action] = found(r'action="([^"]*/recommendation[^"]*)"', page)
    [location] = {post(eve, action, key=form_value(page, "key")).headers["Location"] for _ in range(2)}
    mixes = site.service.view(location.rpartition("/")[2])["spec"]["mixes"]
    assert mixes["recommended"]["only"] == [GENERATORS[1]]
    assert post(eve, f"{location}/delete").status_code == 303


def test_an_unfinished_experiment_has_all_its_pages(site, spec, study):
    fay = site.signed_in("fay")
    site.cap("fay", 0)
    text = yaml.safe_dump(spec | {"seed": 3})
    location = post(fay, "/ui/new", spec=text, key=form_value(post(fay, "/ui/new", spec=text), "key")).headers[
        "Location"
    ]
    compare = site.address("/compare", other=f"{study}/{DOMAINS[0]}")
    for page in ("", "/results", "/results?shown=transfer", "/recommendation", "/jobs?status=queued", compare):
        assert fay.get(location + page).status_code == 200, page
    for row in (0, 9):
        assert (
            fay.get(f"{location}/cell", params={"domain": DOMAINS[0], "row": row, "column": 0}).status_code
            == 404
        )
    assert location in fay.get("/ui/pool").text
    assert post(fay, f"{location}/delete").status_code == 303


def test_examples_and_uploads_start_a_spec(ada, upload):
    for name, text in examples().items():
        assert found(r"<textarea[^>]*>\n(.*?)</textarea>", ada.get("/ui/new", params={"example": name})) == [
            text
        ]
    [text] = found(r"<textarea[^>]*>(.*?)</textarea>", ada.get("/ui/new", params=upload))
    assert yaml.safe_load(text)["domains"] == {name: {"texts": upload | {"domain": name}} for name in DOMAINS}


@pytest.mark.parametrize("text", ['"`<x-tag>`": 1', '{"\\ud800": 1, "\\ud800": 2}', "</textarea><x-tag>", ""])
def test_a_bad_spec_is_quoted_as_text(ada, text):
    response = post(ada, "/ui/new", spec=text)
    assert (response.status_code, "<x-tag" in response.text) == (422, False)
    assert found(r"<textarea[^>]*>\n(.*?)</textarea>", response) == [text]


def test_a_failed_upload_says_why_and_keeps_its_options(ada):
    fields = {"csrf": ada.csrf, "text_field": "body"}
    response = ada.post("/ui/datasets", data=fields, files={"files": ("broken.jsonl", b"{")})
    assert response.status_code == 422
    assert "broken.jsonl" in found(r'class="error"[^>]*>(.*?)</p>', response)[0]
    assert form_value(response, "text_field") == "body"


def test_an_admin_drains_and_resumes_a_worker(site):
    admin = site.signed_in("grace", "admin")
    [name] = (
        worker["name"] for worker in site.service.get("/workers").json()["items"] if worker["lane"] == "light"
    )
    for action, is_out in (("drain", True), ("resume", False)):
        address = site.address(f"/ui/pool/{action}", worker=name)
        assert address in admin.get("/ui/pool").text
        assert post(admin, address).status_code == 303
        states = {worker["name"]: worker["state"] for worker in site.service.get("/workers").json()["items"]}
        assert states[name].startswith("drain") == is_out
