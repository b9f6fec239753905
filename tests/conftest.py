import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import Project

import verirules
from verirules.prove.checker import decide_rule
from verirules.prove.settings import Settings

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


@pytest.fixture(scope="session")
def decide():
    """The decision for one rule, made in this process: starting a worker for each would take too long."""

    def run(text, release=None, **settings):
        (rule,) = verirules.parse(text, release)
        return decide_rule(rule, Settings(**settings))

    return run


@pytest.fixture
def tree(tmp_path):
    """Builds a folder that looks like a Mesa checkout, from its version and the files under src/."""

    def build(version, files):
        for name, text in {
            "VERSION": version + "\n",
            **{f"src/{x}": text for x, text in files.items()},
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return build


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
