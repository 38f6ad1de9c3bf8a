"""Who gets in, and what a form needs."""

import re
from datetime import timedelta

import pytest
from sqlalchemy import update

from accgap.api.dashboard.app import create_dashboard
from accgap.api.dashboard.forms import MAX_FORM_BYTES
from accgap.db.models import SignIn
from accgap.db.tokens import revoke_tokens
from accgap.shared.digests import digest
from tests.support.browser import form_value

FILE = {"files": ("texts.txt", b"Some text.")}


@pytest.fixture(scope="module")
def routes():
    """Every route, as the application itself lists them."""
    paths = create_dashboard().openapi()["paths"]
    found = [(method, "/ui" + re.sub(r"{\w+}", "1", path)) for path in paths for method in paths[path]]
    assert len(found) > 35
    return found


def post(client, path, fields, **headers):
    return client.post(path, data=fields, files=FILE if path == "/ui/datasets" else None, headers=headers)


def sign_in(client, token, headers=None, **fields):
    csrf = form_value(client.get("/ui/sign-in"), "csrf")
    return client.post("/ui/sign-in", data={"csrf": csrf, "token": token, **fields}, headers=headers)


def is_signed_in(client):
    return client.get("/ui/datasets").status_code == 200


def test_every_route_needs_a_session_and_takes_no_bearer_token(site, routes):
    stranger, bearer = site.stranger(), {"Authorization": f"Bearer {site.token('ada', 'admin')}"}
    csrf = form_value(stranger.get("/ui/sign-in"), "csrf")
    for method, path in routes:
        if path != "/ui/sign-in":
            response = stranger.request(method, path, headers=bearer, data={"csrf": csrf})
            assert response.headers.get("Location", "").startswith("/ui/sign-in"), path


def test_every_post_needs_its_own_sessions_token_and_origin(site, routes):
    admin, another = site.signed_in("grace", "admin"), site.signed_in("grace", "admin")
    elsewhere = [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}]
    for path in (path for method, path in routes if method == "post"):
        for fields in ({}, {"csrf": "é"}, {"csrf": another.csrf}):
            response = post(admin, path, fields)
            assert (response.status_code, "this form has expired" in response.text) == (403, True), path
        for headers in elsewhere:
            response = post(admin, path, {"csrf": admin.csrf}, **headers)
            assert (response.status_code, "from another site" in response.text) == (403, True), path
    assert post(admin, "/ui/sign-out", {"csrf": admin.csrf}, Origin=site.url).status_code == 303


def test_a_viewer_can_post_nothing(site, routes):
    viewer = site.signed_in("ada", "viewer")
    for path in (path for method, path in routes if method == "post" and "/sign-" not in path):
        response = post(viewer, path, {"csrf": viewer.csrf})
        assert response.status_code == 403, path
        assert re.search("can only read|only an admin", response.text), path


def test_a_member_cannot_change_what_is_anothers(site, study, upload):
    member = site.signed_in("bo")
    changes = [f"experiments/{study}/{action}" for action in ("cancel", "retry", "change", "delete")]
    for path in [
        *changes,
        f"datasets/{upload['dataset']}/delete",
        "pool/drain?worker=w",
        "pool/resume?worker=w",
    ]:
        assert post(member, f"/ui/{path}", {"csrf": member.csrf, "usd": "1"}).status_code == 403, path
    assert "Delete" not in member.get(f"/ui/experiments/{study}").text
    assert "Drain" not in member.get("/ui/pool").text


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_new_guarded_and_of_no_use_to_the_api(site, scheme):
    client, token = site.stranger(), site.token("ada")
    client.get("/ui/sign-in")
    [before] = client.cookies.values()
    pair, *attributes = sign_in(client, token, {"X-Forwarded-Proto": scheme}).headers["Set-Cookie"].split("; ")
    secret = pair.partition("=")[2]
    assert {"HttpOnly", "SameSite=lax", "Path=/ui"} <= set(attributes)
    assert ("Secure" in attributes) == (scheme == "https")
    assert secret != before
    assert token not in pair
    for headers in ({"Cookie": pair}, {"Authorization": f"Bearer {secret}"}):
        assert client.get("/v1/experiments", headers=headers).status_code == 401


def test_a_wrong_token_is_refused_and_not_shown_again(site):
    client = site.stranger()
    response = sign_in(client, "accgap_wrong")
    assert (response.status_code, "unknown or revoked" in response.text) == (403, True)
    assert "accgap_wrong" not in response.text
    assert not is_signed_in(client)


def test_signing_in_leads_only_to_our_own_pages(site):
    client, token = site.stranger(), site.token("ada")
    own = "/ui/pool?days=7"
    assert form_value(client.get(own, follow_redirects=True), "next") == own
    assert sign_in(client, token, next=own).headers["Location"] == own
    for next in ("//x.test", "https://x.test/ui/", "/\\x.test", "/ui/..//x.test", "/ui/\r\nX: 1", "/v1/me"):
        assert sign_in(client, token, next=next).headers["Location"] == "/ui/"


def test_a_session_ends_with_its_token_its_time_or_signing_out(site):
    revoked, expired, left, other = (site.signed_in(user) for user in ("dee", "ada", "ada", "ada"))
    copy = site.stranger()
    copy.cookies = left.cookies
    assert is_signed_in(copy)
    left.post("/ui/sign-out", data={"csrf": left.csrf})
    with site.database.write() as transaction:
        revoke_tokens(transaction, "dee")
        old = update(SignIn).where(SignIn.digest == digest(*expired.cookies.values()))
        transaction.execute(old.values(expires_at=transaction.now - timedelta(seconds=1)))
    assert [is_signed_in(client) for client in (revoked, expired, copy, other)] == [False, False, False, True]


def test_a_form_is_limited_in_size(site):
    response = site.stranger().post("/ui/sign-in", content=iter([b"token=", b"x" * MAX_FORM_BYTES]))
    assert response.status_code == 413


def test_errors_are_pages_and_the_api_keeps_its_own(site):
    client = site.signed_in("ada")
    for path, status in {"/ui/nothing": 404, "/ui/experiments/none": 404, "/ui/pool?days=0": 422}.items():
        response = client.get(path)
        assert (response.status_code, response.headers["Content-Type"]) == (status, "text/html; charset=utf-8")
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert client.get("/v1/nothing").headers["Content-Type"] == "application/problem+json"
    assert not any(path.startswith("/ui") for path in client.get("/openapi.json").json()["paths"])
