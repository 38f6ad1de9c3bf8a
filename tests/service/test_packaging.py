"""Installed outside the checkout, the package holds all that a study needs."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml

from tests.support.deployments import as_jsonl, environment, human_rows, tiny_spec

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree as a repository of its own, free of stale build files."""
    copy = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m copy"):
        run("git", *command.split(), cwd=copy)
    return copy


def built_wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)  # by way of the sdist
    return next(source.glob("dist/*.whl"))


def git_url(source):
    return f"git+{source.as_uri()}"


def package_data(folder):
    """Python files cannot be forgotten one by one; templates, styles and examples can."""
    return {file.name for file in folder.rglob("*.*") if file.suffix not in (".py", ".pyc", ".typed")}


@pytest.mark.parametrize("requirement", [built_wheel, git_url])
def test_accgap_run_works_from(requirement, source, tmp_path, model_root):
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    # The dependencies are borrowed. A path added this way does not bring the editable install along.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["install", "--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(python, "-m", "pip", *install, requirement(source), cwd=tmp_path)
    assert run(python, "-c", "import accgap.api as a; print(a.__file__)", cwd=tmp_path).startswith(
        str(packages)
    )
    assert package_data(packages / "accgap") == set().union(*map(package_data, source.glob("src/accgap/*/")))

    (tmp_path / "human.jsonl").write_text(as_jsonl(human_rows(120)))
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(tiny_spec(model_root, {"path": "human.jsonl"}, "a")))
    env = environment(tmp_path / "home", model_root)
    assert "own accuracy" in run(python.with_name("accgap"), "run", "spec.yaml", cwd=tmp_path, env=env)
    assert "Acc-Gap" in (tmp_path / "results" / "report.html").read_text()
