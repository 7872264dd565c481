"""What an installed cemt needs. `.ci/install` goes further, in a fresh environment."""

import os
import tomllib
from pathlib import Path
from zipfile import ZipFile

import numba
import pytest
from packaging.requirements import Requirement

import cemt
from cemt.neural.pretrained import load_pretrained
from cemt.ops import devices
from cemt.ops.code_cache import ensure_cache
from cemt.ops.devices import resolve_device

ROOT = Path(__file__).parent.parent
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def test_the_wheel_holds_every_file_of_the_package_and_its_config(tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    [wheel] = builders.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    for folder, prefix in ("cemt", ""), ("conf", "cemt/"):
        files = [
            path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts
        ]
        assert {prefix + path.relative_to(ROOT).as_posix() for path in files} <= names
    assert {"cemt/conf/config.yaml", "cemt/report/templates/run.html", "cemt/example/nbest.jsonl.gz"} <= names


@pytest.mark.parametrize(
    ("extra", "package", "broken"),
    [
        ("cuda", "numpy", ["2.5.0", "2.5.5"]),
        ("cuda", "numba-cuda", ["0.20.0", "0.30.3"]),
        ("hf", "tokenizers", ["0.23.1", "0.23.2"]),
    ],
)
def test_an_extra_admits_the_tested_version_and_no_broken_one(extra, package, broken):
    [versions] = [wanted.specifier for wanted in map(Requirement, EXTRAS[extra]) if wanted.name == package]
    tested = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])
    assert tested[package] in versions and not any(version in versions for version in broken)


@pytest.mark.parametrize(("use", "extra"), [(resolve_device.__wrapped__, "cuda"), (load_pretrained, "hf")])
def test_a_missing_extra_names_its_command(monkeypatch, use, extra):
    monkeypatch.setattr(devices, "_cuda_problem", devices._cuda_problem.__wrapped__)
    monkeypatch.setattr(f"{use.__module__}.find_spec", lambda name: None)
    with pytest.raises(cemt.InputError, match=rf"pip install '\.\[{extra}]'"):
        use("cuda")
    assert extra in EXTRAS


@pytest.mark.skipif(os.name != "posix", reason="It needs owners and modes.")
def test_without_a_home_code_is_cached_in_a_private_folder(monkeypatch, tmp_path):
    def nowhere(**options):
        raise RuntimeError("no locator available")

    monkeypatch.setattr("numba.njit", nowhere)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    ensure_cache()
    [folder] = tmp_path.iterdir()
    assert str(folder) == numba.config.CACHE_DIR
    folder.chmod(0o777)
    with pytest.raises(cemt.InputError, match="NUMBA_CACHE_DIR"):
        ensure_cache()
