import pytest

import verirules
from verirules.prove.checker import decide_rule
from verirules.prove.settings import Settings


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
