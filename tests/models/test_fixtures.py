"""Models and systems of each released format still open, and give the results that they gave then."""

import json
import re
import shlex

import pytest

from support.paths import FIXTURES
from support.runs import cli

FORMATS = sorted(FIXTURES.glob("format-*"))
CASES = [(folder, line) for folder in FORMATS for line in (folder / "commands.txt").read_text().splitlines()]
NUMBER = re.compile(r"-?\d+\.?\d*(?:e-?\d+)?")


@pytest.mark.parametrize(("folder", "line"), CASES, ids=[line.split()[-1] for _, line in CASES])
def test_a_released_format_gives_its_results(folder, line, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CEMT_PRECISION", "float32")  # which every processor has
    *command, expected = shlex.split(line)
    assert cli(*command, tmp_path / "out") == 0
    then, now = (path.read_text(encoding="utf-8") for path in (folder / expected, tmp_path / "out"))
    now = now if '"ok"' in then else re.sub(r',"ok":\w+', "", now)  # Format 1's records had no such field.
    now = now if '"findings"' in then else now.replace(',"findings":[]', "")
    assert then and NUMBER.split(now) == NUMBER.split(then)
    numbers, expected = ([float(number) for number in NUMBER.findall(text)] for text in (now, then))
    assert numbers == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_the_fixtures_are_of_the_format_that_they_stand_for(folder):
    saved = [*folder.glob("*/model.json"), *folder.glob("*/system.json")]
    assert {f"format-{json.loads(path.read_text())['format']}" for path in saved} == {folder.name}
