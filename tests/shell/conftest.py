import shutil
import subprocess
import sys

import pytest

from support import need
from support.user import notegate, user  # noqa: F401


@pytest.fixture
def bubblewrap():
    if sys.platform != "linux":
        pytest.skip("bubblewrap is Linux's")
    works = shutil.which("bwrap") and subprocess.call(["bwrap", "--bind", "/", "/", "--unshare-pid", "true"]) == 0
    need(works, "bubblewrap, with its namespaces")
