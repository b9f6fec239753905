import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """The tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VERIRULES_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def run_cli(tmp_path):
    """Run the real command line in a scratch folder. No run may end in a traceback."""

    def run(*args, cwd=tmp_path, **environment):
        finished = subprocess.run(
            [sys.executable, "-m", "verirules", *map(str, args)],
            cwd=cwd,
            env={**os.environ, **environment},
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in finished.stderr, finished.stderr
        return finished

    return run


@pytest.fixture(scope="session")
def mesa():
    """A checkout of Mesa 26.2."""
    if "VERIRULES_MESA" not in os.environ:
        pytest.skip("set VERIRULES_MESA to a checkout of Mesa 26.2")
    return Path(os.environ["VERIRULES_MESA"])
