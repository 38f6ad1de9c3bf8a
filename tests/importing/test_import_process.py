"""The subprocess in which the API imports an upload."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pyarrow.parquet as pq
import pytest

from accgap.api import import_process
from accgap.shared.errors import InputError
from accgap.shared.importing.upload import ImportOptions, UploadFile
from tests.support.servers import wait_for


@pytest.fixture
def importers():
    with closing(import_process.Importers()) as importers:
        yield importers
    assert not processes()


@pytest.fixture
def texts_of(importers, tmp_path):
    def run(name, content):
        source, target = tmp_path / f"{name}.csv", tmp_path / f"{name}.parquet"
        source.write_text(content)
        importers.run([UploadFile(source.name, source)], ImportOptions(), target, 10**6)
        return pq.read_table(target)["text"].to_pylist()

    return run


def processes():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return {child for child in children if import_process.__name__ in child.cmdline()}


def test_one_process_serves_imports_in_turn_even_after_a_refusal(texts_of):
    assert texts_of("a", "text\none\n") == ["one"]
    [first] = processes()
    with pytest.raises(InputError, match="no rows"):
        texts_of("b", "")
    assert texts_of("c", "text\ntwo\n") == ["two"]
    assert processes() == {first}


def test_imports_at_once_keep_their_own_texts_and_leave_one_process(texts_of):
    with ThreadPoolExecutor() as threads:
        found = threads.map(lambda name: texts_of(name, f"text\n{name}\n"), "abc")
    assert list(found) == [["a"], ["b"], ["c"]]
    assert len(processes()) == 1


def test_a_process_that_died_is_replaced(importers, texts_of):
    texts_of("a", "text\none\n")
    [spare] = processes()
    spare.kill()
    wait_for(lambda: not importers._spare.is_alive)
    assert texts_of("b", "text\ntwo\n") == ["two"]


def test_a_crash_is_an_error_and_the_next_import_works(importers, texts_of, tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        importers.run(["not a file"], ImportOptions(), tmp_path / "out", 1)
    assert texts_of("a", "text\none\n") == ["one"]
