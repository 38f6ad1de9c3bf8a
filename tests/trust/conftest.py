import pytest

from accgap.shared.settings import Settings
from tests.support.api_thread import api_thread, upload
from tests.support.deployments import as_jsonl, human_rows, tiny_spec
from tests.support.fake_hub import fake_hub


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """It holds no model, and keeps the tests off the real one."""
    with fake_hub() as hub, pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))
        yield hub


@pytest.fixture(scope="module")
def open_root(tmp_path_factory):
    """A second model root, which users can write to."""
    return tmp_path_factory.mktemp("open")


@pytest.fixture(scope="module")
def api(tmp_path_factory, model_root, open_root, hub):
    home = tmp_path_factory.mktemp("home")
    with api_thread(Settings(home=home, model_roots=(model_root, open_root))) as api:
        yield api


@pytest.fixture(scope="module")
def ada(api):
    return api.client_for("ada")


@pytest.fixture
def spec(ada, model_root):
    return tiny_spec(model_root, upload(ada, as_jsonl(human_rows(200))))
