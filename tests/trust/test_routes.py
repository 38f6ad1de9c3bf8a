"""Who may call what. The routes come from the application's own table, so a new one is tested unasked."""

import json
import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import update
from typer.testing import CliRunner

from accgap.api.app import create_app
from accgap.cli.commands_service import app as commands
from accgap.db.models import Experiment
from accgap.shared.errors import NotFoundError
from accgap.shared.settings import Settings
from tests.support.api_thread import detail

PUBLIC = {"/", "/healthz", "/readyz", "/openapi.json", "/docs", "/docs/oauth2-redirect"}
DASHBOARD = "/ui"  # signs in with a cookie, and has tests of its own
ROUTES = sorted(
    f"{method} {route.path_format}"
    for route in iter_route_contexts(create_app(Settings()).routes)
    if route.path_format not in PUBLIC and not route.path_format.startswith(DASHBOARD)
    for method in route.methods
)
FOR_ADMINS = {
    "PATCH /v1/users/{name}",
    "POST /v1/gc",
    "POST /v1/workers/{name}/drain",
    "POST /v1/workers/{name}/resume",
}
# Any other route that writes must be for an owner.
FOR_MEMBERS = {
    "POST /v1/datasets",
    "POST /v1/detections",
    "POST /v1/detectors/{detector_id}/detect",
    "POST /v1/experiments",
    "POST /v1/experiments/plan",
    "POST /v1/experiments/{experiment_id}/recommendation",
}
FOR_OWNERS = sorted({route for route in ROUTES if not route.startswith("GET")} - FOR_ADMINS - FOR_MEMBERS)


def call(client, route, ids=None, **options):
    method, path = route.split()
    return client.request(
        method, re.sub(r"\{(\w+)\}", lambda name: (ids or {}).get(name[1], "1"), path), **options
    )


def accgap_token(api, *arguments):
    env = {"ACCGAP_HOME": str(api.settings.home)}
    return CliRunner().invoke(commands, ["token", *arguments], env=env, catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def clients(api):
    revoked = api.client_for("gone", "admin")
    assert revoked.get("/v1/me").is_success
    accgap_token(api, "revoke", "gone")
    return {"revoked": revoked} | {role: api.client_for(role, role) for role in ("viewer", "member", "admin")}


def test_the_table_holds_the_routes_named_here():
    assert FOR_ADMINS | FOR_MEMBERS | {"GET /metrics", "DELETE /v1/experiments/{experiment_id}"} <= set(ROUTES)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_needs_a_token_that_is_valid(api, clients, route):
    assert "Authorization: Bearer" in detail(call(api.anonymous, route), 401)
    assert "revoked" in detail(call(clients["revoked"], route), 401)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_needs_its_role(clients, route):
    refused = {"viewer", "member"} if route in FOR_ADMINS else set() if route.startswith("GET") else {"viewer"}
    answers = {role: call(clients[role], route).status_code for role in ("viewer", "member", "admin")}
    assert {role for role, status in answers.items() if status == 403} == refused
    assert all(status != 401 and status < 500 for status in answers.values())


@pytest.mark.parametrize("route", [route for route in FOR_OWNERS if "{detection_id}" in route])
def test_a_member_cannot_change_anothers_detection(api, ada, clients, spec, route):
    """A real one needs a trained detector, and the refusal reads only the row's kind and owner."""
    made = ada.post("/v1/experiments", json=spec).json()["id"]
    with api.database.write() as transaction:
        transaction.execute(update(Experiment).where(Experiment.id == made).values(kind="detection"))
    assert "ada" in detail(call(clients["member"], route, {"detection_id": made}), 403)


@pytest.mark.parametrize("route", [route for route in FOR_OWNERS if "{detection_id}" not in route])
def test_only_its_owner_or_an_admin_changes_a_thing(ada, clients, spec, route):
    ids = {
        "experiment_id": ada.post("/v1/experiments", json=spec).json()["id"],
        "dataset_id": spec["domains"]["salad"]["corpus"]["dataset"],
    }
    body = {"budget": {"usd": 1}}
    assert "ada" in detail(call(clients["member"], route, ids, json=body), 403)
    for client in (clients["admin"], ada):
        assert call(client, route, ids, json=body).status_code in (200, 204, 404, 409)


def test_one_token_is_revoked_by_its_id(api):
    first, second = api.client_for("two"), api.client_for("two", "viewer")
    listed = accgap_token(api, "list", "--json")
    assert first.headers["Authorization"].split()[1] not in listed
    [entry] = [entry for entry in json.loads(listed) if (entry["user"], entry["role"]) == ("two", "member")]
    assert f"{entry['id']}  member" in accgap_token(api, "list")
    with pytest.raises(NotFoundError, match="token list"):
        accgap_token(api, "revoke", "two", "--id", "")
    accgap_token(api, "revoke", "two", "--id", entry["id"])
    assert [client.get("/v1/me").status_code for client in (first, second)] == [401, 200]
