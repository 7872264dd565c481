"""A review of the marked segments alone gives the others no label."""

import openpyxl
import pytest

from support.localisation import annotated, entry, po, read, sdlxliff, segment2, tmx, xliff2, xliff_of

# The model marks the first, for its number.
PAIRS = [("Il a 3 ans.", "He is 4."), ("Il pleut.", "It is raining."), ("Il neige.", "It is snowing.")]


def workbook(path, pairs):
    book = openpyxl.Workbook()
    for row in [("source", "translation"), *pairs]:
        book.active.append(row)
    book.save(path)
    return path


def edit(path, old, new):
    if path.suffix != ".xlsx":
        path.write_text(path.read_text().replace(old, new))
        return
    book = openpyxl.load_workbook(path)
    for cell in book.active["B"]:
        cell.value = cell.value.replace(old, new)
    book.save(path)


FILES = {
    "1.xlf": xliff_of(PAIRS),
    "2.xlf": xliff2(f'<unit id="u">{"".join(segment2(*pair) for pair in PAIRS)}</unit>'),
    "a.sdlxliff": sdlxliff(*((*pair, 'conf="Translated"') for pair in PAIRS)),
    "a.po": po("".join(entry(*pair) for pair in PAIRS)),
    "a.tmx": tmx(*({"fr": source, "en": text} for source, text in PAIRS), source="fr"),
    "a.xlsx": None,
}


@pytest.mark.parametrize("name", FILES)
def test_unmarked_segments_count_once_a_reviewer_has_changed_one(
    write, tmp_path, example_model, caplog, name
):
    machine = write(name, FILES[name]) if FILES[name] else workbook(tmp_path / name, PAIRS)
    languages = "--source-language", "fr", "--target-language", "en"
    reviewed = annotated(machine, "filter", example_model, "--threshold", 0.05, *languages)

    def references():
        return [found for (found,) in read(machine, "references", references=(reviewed,))]

    edit(reviewed, "He is 4.", "He is 3.")
    assert references() == [["He is 3."], [], []] and "taken as unread and without a label: 2." in caplog.text
    edit(reviewed, "It is raining.", "It rains.")
    assert references() == [["He is 3."], ["It rains."], ["It is snowing."]]


def test_a_sign_off_shows_that_an_unmarked_segment_was_read(write, example_model):
    machine = write("a.xlf", xliff_of(PAIRS, "fr", "en"))
    reviewed = annotated(machine, "filter", example_model, "--threshold", 0.05)
    edit(reviewed, "<target>It is raining.", '<target state="final">It is raining.')
    assert read(machine, "references", references=(reviewed,)) == [([],), (["It is raining."],), ([],)]
