"""What can be checked of the compose file and the images with no Docker engine."""

import os
import re
import shutil
import stat
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from accgap.shared.settings import Settings
from tests.support.compose import CHECKOUT, PASSWORDS, compose_config, services_of

ALWAYS = {"postgres", "redis", "migrate", "api", "light-worker"}


@pytest.fixture
def services(tmp_path):
    return services_of(tmp_path, COMPOSE_PROFILES="cpu,gpu", **PASSWORDS)


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_a_profile_adds_its_worker(tmp_path, profile):
    assert services_of(tmp_path, COMPOSE_PROFILES=profile, **PASSWORDS).keys() == ALWAYS | {f"{profile}-worker"}


@pytest.mark.parametrize("name", PASSWORDS)
def test_a_password_has_no_default_and_cannot_be_empty(tmp_path, name):
    others = {key: value for key, value in PASSWORDS.items() if key != name}
    for variables in (others, others | {name: ""}):
        done = compose_config(tmp_path, **variables)
        assert done.returncode != 0
        assert name in done.stderr


def published(services):
    ports = [(name, port) for name, service in services.items() for port in service.get("ports", [])]
    return [(name, port["host_ip"], port["published"]) for name, port in ports]


def test_only_the_api_is_published_and_on_loopback_unless_told(services, tmp_path):
    assert published(services) == [("api", "127.0.0.1", "8000")]
    assert not any("network_mode" in service for service in services.values())
    chosen = services_of(tmp_path, API_ADDRESS="0.0.0.0", API_PORT="81", **PASSWORDS)
    assert published(chosen) == [("api", "0.0.0.0", "81")]


def test_providers_keys_reach_the_light_worker_alone(tmp_path):
    (tmp_path / ".env").write_text("OPENAI_API_KEY=key-one\nHF_TOKEN=hub\n")
    (tmp_path / "providers.env").write_text("OTHER_KEY=key-two\n")
    services = services_of(tmp_path, COMPOSE_PROFILES="cpu,gpu", **PASSWORDS)
    for key in ("key-one", "key-two"):
        assert [name for name, service in services.items() if key in str(service)] == ["light-worker"]
    assert services["gpu-worker"]["environment"]["HF_TOKEN"] == "hub"


def test_every_setting_in_the_file_exists(services):
    named = {
        key for service in services.values() for key in service["environment"] if key.startswith("ACCGAP_")
    }
    assert named <= {f"ACCGAP_{name.upper()}" for name in [*Settings.model_fields, "cuda_graphs"]}


def test_every_lasting_service_restarts_and_has_a_health_check(services):
    lasting = {name for name, service in services.items() if service["restart"] == "unless-stopped"}
    assert (
        lasting
        == {name for name in services if "healthcheck" in services[name]}
        == services.keys() - {"migrate"}
    )


@pytest.mark.parametrize("name", ["Dockerfile", "Dockerfile.gpu"])
def test_an_image_runs_as_the_volumes_owner(name):
    text = (CHECKOUT / name).read_text()
    assert re.findall(r"^USER (.*)", text, re.M) == re.findall(r"--uid (\d+)", text) == ["10001"]


def test_the_build_context_holds_every_package():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    let_in = set(re.findall(r"^!([^/\n]+)", (CHECKOUT / ".dockerignore").read_text(), re.M))
    assert {folder.split("/")[0] for folder in project["tool"]["setuptools"]["package-dir"].values()} <= let_in
    assert {project["project"]["readme"], *project["project"]["license-files"]} <= let_in


def test_the_gpu_pins_are_exact_and_meet_the_requirements():
    """`make check-pins` asks the package index whether they also fit each other."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    pins = dict(line.split("==") for line in (CHECKOUT / "constraints" / "gpu.txt").read_text().splitlines())
    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["gpu"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier


def make_up(folder, has_gpu):
    """With scripts in place of the two programs that it calls."""
    folder.mkdir(exist_ok=True)
    shutil.copy(CHECKOUT / "Makefile", folder)
    for name, script in {"docker": 'echo "$@" >> calls', "nvidia-smi": f"exit {int(not has_gpu)}"}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o700)
    env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["make", "up"], cwd=folder, env=env, capture_output=True, text=True, check=True)
    assert "accgap token create" in done.stdout
    assert "compose up" in (folder / "calls").read_text()
    written = dict(line.split("=") for line in (folder / ".env").read_text().splitlines())
    assert not any(written[name] in done.stdout for name in PASSWORDS)
    return written


def test_make_up_draws_passwords_once_and_chooses_the_profile(tmp_path):
    cpu, gpu = make_up(tmp_path / "cpu", has_gpu=False), make_up(tmp_path / "gpu", has_gpu=True)
    assert len({bytes.fromhex(written[name])[:16] for written in (cpu, gpu) for name in PASSWORDS}) == 4
    assert stat.S_IMODE((tmp_path / "cpu" / ".env").stat().st_mode) == 0o600
    assert make_up(tmp_path / "cpu", has_gpu=True) == cpu
    for profile in ("cpu", "gpu"):
        assert services_of(tmp_path / profile).keys() == ALWAYS | {f"{profile}-worker"}
