"""The store, in a folder and on a real S3 server."""

import hashlib
import resource
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pytest
from safetensors import SafetensorError
from safetensors.numpy import save_file

from accgap.shared.artifacts.store import ArtifactLostError, ArtifactStore, StoreDownError
from accgap.shared.settings import Settings
from accgap.workers import messages
from tests.support.servers import free_port

PATH = f"train/{'a' * 64}-7.1"
FILES = {"config.json": b"{}", "empty": b"", "weights": bytes(range(256)) * 40}


class Site:
    """One store, as several hosts see it."""

    def __init__(self, folder, url, files):
        self.folder, self.url, self.files = folder, url, files

    def host(self, name):
        return ArtifactStore.from_settings(Settings(home=self.folder / name, artifact_url=self.url))

    def put(self, host="writer", path=PATH):
        output = self.folder / "output"
        output.mkdir()
        for name, content in FILES.items():
            (output / name).write_bytes(content)
        artifact = self.host(host).put(output, path)
        shutil.rmtree(output)
        return artifact

    def write(self, file, content):
        self.files.pipe_file(f"{self.url}/{file}", content)


@pytest.fixture
def bucket(s3, tmp_path, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    return Site(tmp_path, s3.new_root(), s3.files)


@pytest.fixture
def folder(tmp_path):
    return Site(tmp_path, str(tmp_path / "store"), fsspec.filesystem("file", auto_mkdir=True))


@pytest.fixture(params=["folder", "bucket"])
def site(request):
    return request.getfixturevalue(request.param)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_what_one_host_puts_another_reads_until_it_is_removed(site, tmp_path):
    reader = site.host("reader")
    assert reader.sizes() == {}
    artifact = site.put()
    assert artifact.files == {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    assert reader.has(artifact)
    assert reader.read(artifact, "weights") == FILES["weights"]
    for _ in range(2):
        assert contents(reader.fetch(artifact, tmp_path / "scratch")) == FILES
    longer = site.put(path=f"{PATH}0")
    assert reader.sizes() == {PATH: 10242, f"{PATH}0": 10242}
    site.host("writer").remove_all([PATH, PATH])
    assert not reader.has(artifact)
    assert reader.has(longer)
    assert list(reader.sizes()) == [longer.path]


@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_a_damaged_file_is_lost_and_is_not_cached(site, tmp_path, damage):
    artifact = site.put()
    if damage == "changed":
        site.write(f"{PATH}/weights", b"other")
    else:
        site.files.rm_file(f"{site.url}/{PATH}/weights")
    with pytest.raises(ArtifactLostError, match="weights"):
        site.host("reader").read(artifact, "weights")
    with pytest.raises(ArtifactLostError, match="weights"):
        site.host("reader").fetch(artifact, tmp_path / "scratch")
    assert not list(tmp_path.glob(f"reader/**/{artifact.files['weights']}"))


def test_files_of_others_are_not_listed(site):
    for file in ("notes.txt", "train/mine/file", f"backup/{PATH}/weights", f"{PATH}.bak/weights", PATH):
        site.write(file, b"theirs")
    assert site.host("reader").sizes() == {}


def test_a_local_put_copies_nothing_and_follows_the_umask(folder, tmp_path):
    (output := tmp_path / "output").mkdir()
    (tmp_path / "usual").touch()
    (output / "weights").touch(mode=0o600)
    folder.host("writer").put(output, PATH)
    stored = Path(folder.url, PATH, "weights")
    assert stored.samefile(output / "weights")
    assert stored.stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_second_use_needs_no_download(bucket, tmp_path):
    artifact = bucket.put()
    bucket.host("reader").fetch(artifact, tmp_path / "first")
    bucket.files.rm(f"{bucket.url}/{PATH}", recursive=True)
    for host in ("writer", "reader"):
        assert contents(bucket.host(host).fetch(artifact, tmp_path / f"{host}-again")) == FILES
        assert bucket.host(host).read(artifact, "weights") == FILES["weights"]


def test_a_damaged_cached_copy_is_fetched_again(bucket, tmp_path):
    artifact, store = bucket.put(), bucket.host("writer")
    [copy] = tmp_path.glob(f"writer/cache/**/{artifact.files['weights']}")
    for read in (
        lambda: store.read(artifact, "weights"),
        lambda: contents(store.fetch(artifact, tmp_path / "scratch", verify=False))["weights"],
    ):
        copy.write_bytes(b"rotten")
        assert read() == copy.read_bytes() == FILES["weights"]


@pytest.mark.parametrize("fault", ["outage", "wrong secret", "wrong bucket"])
def test_a_store_that_cannot_be_used_has_lost_nothing(bucket, tmp_path, monkeypatch, fault):
    artifact = bucket.put()
    if fault == "outage":
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    elif fault == "wrong secret":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    else:
        bucket.url = bucket.url.replace("//lab/", "//absent/")
    store = bucket.host("reader")
    for use in (
        lambda: store.read(artifact, "weights"),
        lambda: store.fetch(artifact, tmp_path / "scratch"),
        lambda: store.has(artifact),
    ):
        with pytest.raises(StoreDownError, match="ACCGAP_ARTIFACT_URL"):
            use()


def test_weights_that_find_no_room_give_a_clear_retryable_error(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(SafetensorError) as raised:
            save_file({"weight": np.zeros(1000)}, tmp_path / "model.safetensors")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    failure = messages.failure(raised.value)
    assert failure.retryable
    assert "is full" in failure.error
