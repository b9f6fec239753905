"""The pytest plugin. It lives outside the package so that a run which does not use it imports nothing."""

import pytest

_OPTIONS = {
    "baseline": ("FILE", "Expect the findings of this baseline."),
    "since": ("REV", "Only the rules that differ from this git revision."),
    "severity": ("LEVEL", "Expect the findings below error, warning or note."),
    "release": ("X.Y", "Read the rules as this Mesa release does."),
    "timeout": ("SECONDS", "CPU time for one instance."),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("verirules", "rewrite rules as tests")
    text = "Make a test of each rule in this file or folder."
    group.addoption("--verirules", action="append", metavar="PATH[:LINE]", help=f"{text} May be repeated.")
    parser.addini("verirules", text, type="paths")
    for name, (metavar, text) in _OPTIONS.items():
        group.addoption(f"--verirules-{name}", metavar=metavar, help=text)
        parser.addini(f"verirules_{name}", text)


def pytest_configure(config: pytest.Config) -> None:
    # Like `testpaths`, the setting gives way to tests named on the command line.
    configured = config.args_source != pytest.Config.ArgsSource.ARGS and config.getini("verirules")
    if config.getoption("verirules") or configured:
        from verirules.cli.pytest_items import RuleTests

        config.pluginmanager.register(RuleTests(config))
