"""What a host keeps on its own disk: the cache and scratch folders."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.artifacts.cache import Cache
from accgap.shared.artifacts.scratch import clear_abandoned, scratch_folder


def name_of(content):
    return hashlib.sha256(content).hexdigest()


def keep(cache, content):
    cache.keep_bytes(name_of(content), content)


def held(folder):
    return {file.read_bytes() for file in folder.glob("files/*")}


def test_the_least_recently_used_goes_first(tmp_path):
    cache, (a, b, c, d, e) = Cache(tmp_path, 350), (bytes([n]) * 100 for n in range(5))
    for age, content in enumerate((c, b, a)):
        keep(cache, content)
        os.utime(tmp_path / "files" / name_of(content), (100 - age, 100 - age))
    assert cache.read(name_of(a)) == a
    keep(cache, d)
    assert held(tmp_path) == {a, c, d}
    keep(cache, e)
    assert held(tmp_path) == {a, d, e}
    keep(cache, b"too large" * 100)
    assert held(tmp_path) == {a, d, e}


def test_a_copy_in_use_stays_until_its_job_ends(tmp_path):
    cache, used, other = Cache(tmp_path, 150), b"u" * 100, b"o" * 100
    keep(cache, used)
    assert cache.lend(name_of(used), tmp_path / "job")
    keep(cache, other)
    assert held(tmp_path) == {used}
    (tmp_path / "job").unlink()
    keep(cache, other)
    assert held(tmp_path) == {other}


@given(st.lists(st.tuples(st.sampled_from(["keep", "read", "lend", "spoil"]), st.integers(1, 12)), max_size=30))
def test_any_history_keeps_the_bound_and_the_bytes(steps):
    with tempfile.TemporaryDirectory() as name:
        folder, cache = Path(name), Cache(Path(name), 200)
        for number, (step, size) in enumerate(steps):
            content = bytes(size * 10)
            if step == "keep":
                keep(cache, content)
            elif step == "read":
                assert cache.read(name_of(content)) in (None, content)
            elif step == "spoil":
                (folder / "bytes").write_text("")
            elif cache.lend(name_of(content), folder / str(number)):
                assert (folder / str(number)).read_bytes() == content
            assert sum(map(len, held(folder))) <= 200


CHURN = """
import hashlib, pathlib, random, sys
from accgap.shared.artifacts.cache import Cache
folder, rng, hits = pathlib.Path(sys.argv[1]), random.Random(sys.argv[2]), 0
cache, own = Cache(folder, 5000), folder / sys.argv[2]
for _ in range(200):
    content = bytes([rng.randrange(12)]) * 1000
    name = hashlib.sha256(content).hexdigest()
    cache.keep_bytes(name, content)
    if cache.lend(name, own):
        assert own.read_bytes() == content
        own.unlink()
        hits += 1
assert hits
"""


def test_processes_share_one_cache(tmp_path):
    processes = [subprocess.Popen([sys.executable, "-c", CHURN, tmp_path, seed]) for seed in "123"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert 0 < sum(map(len, held(tmp_path))) <= 5000


HOLD = """
import pathlib, sys
from accgap.shared.artifacts.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    print(folder, flush=True)
    sys.stdin.read()
"""


def test_a_scratch_folder_is_cleared_only_after_its_process_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], **pipes) as process:
        theirs = Path(process.stdout.readline().strip())
        os.utime(theirs, (0, 0))
        clear_abandoned(tmp_path)
        assert theirs.exists()
        os.utime(theirs)
        process.kill()
    with scratch_folder(tmp_path) as own:
        clear_abandoned(tmp_path)
        assert list(tmp_path.iterdir()) == [own]
    assert not own.exists()


def test_folders_whose_lock_tells_nothing_get_a_day(tmp_path):
    for name, hours in {"unlocked": 23, "unlocked-old": 25, "elsewhere@": 23, "elsewhere@old": 25}.items():
        (tmp_path / name).mkdir()
        if "@" in name:
            (tmp_path / name / ".lock").touch()
        os.utime(tmp_path / name, (0, time.time() - hours * 3600))
    clear_abandoned(tmp_path)
    assert {folder.name for folder in tmp_path.iterdir()} == {"unlocked", "elsewhere@"}
