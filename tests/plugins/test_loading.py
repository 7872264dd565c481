"""Which modules are imported as plug-ins, and what a user is told when one fails."""

import importlib
import sys

import pytest

import cemt
from cemt import plugins
from cemt.plugins import loading
from support.runs import cli


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty current folder that is not on the path. What a test imports as `my_…` is forgotten."""
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    monkeypatch.setattr(loading._FINDER, "folders", {})
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    loading._load_installed.cache_clear()
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


@pytest.fixture
def install(folder, monkeypatch):
    """Lay out a package with an entry point, as pip does."""

    def install(entry, code):
        (metadata := folder / "site/my_package-1.0.dist-info").mkdir(parents=True)
        (metadata / "METADATA").write_text("Name: my-package\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[cemt.plugins]\nmine = {entry}\n")
        (folder / "site/my_installed.py").write_text(code)
        monkeypatch.syspath_prepend(folder / "site")
        loading._load_installed.cache_clear()

    return install


def test_only_the_named_modules_come_from_the_current_folder(write):
    write("my_first.py", "import my_second\n")
    write("my_second.py", "")
    write("my_third.py", "")
    plugins.load(["my_first", "my_second"])
    assert {"my_first", "my_second"} <= set(sys.modules)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("my_third")


@pytest.mark.parametrize("has_init", [True, False])
def test_a_module_of_a_package_imports_its_neighbours(folder, write, has_init):
    (folder / "my_package").mkdir()
    if has_init:
        write("my_package/__init__.py", "")
    write("my_package/words.py", "from .shared import SIZE\n")
    write("my_package/shared.py", "SIZE = 3\n")
    plugins.load(["my_package.words"])
    assert sys.modules["my_package.words"].SIZE == 3


def test_a_file_never_stands_in_for_a_library(write, caplog):
    write("colorsys.py", "raise RuntimeError\n")
    plugins.load(["colorsys"])
    assert sys.modules["colorsys"].rgb_to_hsv
    assert "colorsys.py. To use that file, rename it" in caplog.text


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import json\n\njson.loads('{')\n", r"my_broken.py, line 3: .* cannot be loaded. JSONDecodeError"),
        ("\ndef f(:\n", r"my_broken.py, line 2: .* SyntaxError"),
        ("import my_absent\n", r"my_broken.py, line 1: .* No module named 'my_absent'.$"),
        ("import my_helper\n", r"my_broken.py, line 1: .* name my_helper as one too"),
        ("import sys\nsys.exit(2)\n", r"my_broken.py, line 2: .* SystemExit"),
    ],
)
def test_a_failure_names_the_file_and_line(write, code, message):
    write("my_broken.py", code)
    write("my_helper.py", "")
    with pytest.raises(cemt.InputError, match=message):
        plugins.load(["my_broken"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_absent", "my_absent was not found"),
        ("my_absent.words", "my_absent.words was not found"),
        ("my_words.py", "as `import` would"),
        ("folder/my_words", "as `import` would"),
        ("", "as `import` would"),
    ],
)
@pytest.mark.parametrize("command", ["check", "label", "features"])
def test_a_wrong_name_is_one_message(write, capsys, command, name, message):
    write("my_words.py", "")
    assert cli(command, "--plugin", name) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("use", [lambda: cemt.check(["un"], ["one"]), lambda: cli("features", "--list")])
def test_an_installed_plugin_is_loaded_by_any_use(install, use):
    install("my_installed", "")
    use()
    assert "my_installed" in sys.modules


@pytest.mark.parametrize("entry", ["my_installed", "my_absent", "my_installed:register"])
def test_a_broken_installed_plugin_names_its_package_each_time_and_spares_the_help(install, entry):
    install(entry, "1 / 0\n")
    for _ in range(2):
        with pytest.raises(cemt.InputError, match="installed package my-package"):
            plugins.load()
    assert cli("--help") == cli("score", "--help") == 0
