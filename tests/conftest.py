import gc
import json
import os
import shutil
import signal
import tarfile
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, Phase, settings

from notegate import Notegate
from support import data_path, write_files
from support.host import RunningHost
from support.offline import loopback_only

loopback_only.install()
# A policy that approves everything has the DOI of each PDF looked up. This address is refused before any connection.
os.environ["NOTEGATE_DOI_URL"] = "http://127.0.0.1:9"

# Every example works on real files, so shrinking a failure would take minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """A test with a time limit of its own is a long one. Started last, it would leave the other workers idle."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


def pytest_collection_finish():
    """The tests and all that they import stay to the end, so looking for garbage among them is wasted."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTEGATE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("NOTEGATE_PROJECT", raising=False)
    return tmp_path / "home"


@pytest.fixture
def vault(tmp_path):
    (tmp_path / "vault").mkdir()
    return tmp_path / "vault"


@pytest.fixture
def open_gate(vault):
    """Write some files into the vault, and open a handle on it."""
    with ExitStack() as handles:

        def opened(files=None, **options):
            write_files(vault, files or {})
            return handles.enter_context(Notegate.open(**{"vault": vault, **options}))

        yield opened


@pytest.fixture
def policy_file(tmp_path):
    def written(rules):
        (tmp_path / "policy.json").write_text(json.dumps(rules))
        return tmp_path / "policy.json"

    return written


@pytest.fixture
def start_host(vault):
    with ExitStack() as hosts:

        def started(*options, **settings):
            host = RunningHost("--vault", vault, *options, **settings)
            hosts.callback(lambda: host.process.returncode is None and host.kill())
            return host

        yield started


@pytest.fixture
def real_vault(tmp_path):
    """A scratch copy of a public vault."""

    def unpacked(name):
        with tarfile.open(data_path("vaults", f"{name}.tar.xz")) as archive:
            archive.extractall(tmp_path / "real", filter="data")
        return tmp_path / "real" / name

    yield unpacked
    shutil.rmtree(tmp_path / "real", ignore_errors=True)
