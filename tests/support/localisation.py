"""Small localisation files, and reading them."""

import json
from html import escape

from cemt.corpus import Files
from cemt.corpus.reading import read_lists
from support.runs import cli

GOOD, BAD = ("It costs 100 euros.", "Es kostet 100 Euro."), ("It costs 100 euros.", "Es kostet 900 Euro.")
WRONG_NUMBER = "Critical (number): The source has 100; the translation has 900."


def xliff1(body, source="en", target="de", root=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"{root}>\n'
        f'<file original="app" datatype="plaintext" source-language="{source}" target-language="{target}">\n'
        f"<body>\n{body}</body>\n</file>\n</xliff>\n"
    )


def unit1(key, source, text, of_unit="", of_target=""):
    sides = f"  <source>{source}</source>\n  <target{of_target}>{text}</target>"
    return f'<trans-unit id="{key}"{of_unit}>\n{sides}\n</trans-unit>\n'


def xliff_of(pairs, source="en", target="de"):
    return xliff1("".join(unit1(f"u{n}", *map(escape, pair)) for n, pair in enumerate(pairs)), source, target)


def xliff2(body, version="2.1"):
    return (
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="{version}" '
        f'srcLang="en" trgLang="de">\n'
        f'<file id="f">\n{body}</file>\n</xliff>\n'
    )


def segment2(source, text, attributes=""):
    return f"<segment{attributes}><source>{source}</source><target>{text}</target></segment>"


def sdlxliff(*segments):
    """One unit, with a segment for each source, text and attributes of its `sdl:seg`."""
    sources, targets = (
        " ".join(f'<mrk mtype="seg" mid="{n}">{segment[side]}</mrk>' for n, segment in enumerate(segments, 1))
        for side in (0, 1)
    )
    statuses = "".join(f'<sdl:seg id="{n}" {segment[2]}/>' for n, segment in enumerate(segments, 1))
    sides = f"<source>all</source><seg-source>{sources}</seg-source><target>{targets}</target>"
    unit = f'<trans-unit id="u">{sides}<sdl:seg-defs>{statuses}</sdl:seg-defs></trans-unit>'
    return xliff1(unit, root=' xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"')


def po(body, language="de", plural="nplurals=2; plural=n != 1;", charset="UTF-8"):
    header = (
        f"Language: {language}",
        f"Content-Type: text/plain; charset={charset}",
        f"Plural-Forms: {plural}",
    )
    return '# A catalogue\nmsgid ""\nmsgstr ""\n' + "".join(f'"{line}\\n"\n' for line in header) + body


def entry(source, text, before=""):
    source, text = (json.dumps(side, ensure_ascii=False) for side in (source, text))
    return f"\n{before}msgid {source}\nmsgstr {text}\n"


def tmx(*units, source="en"):
    """Each unit is a dictionary of texts by their languages."""
    variants = (
        "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in u.items()) for u in units
    )
    body = "".join(f'<tu tuid="t{n}">\n  {unit}\n</tu>\n' for n, unit in enumerate(variants))
    start = '<?xml version="1.0"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx version="1.4">'
    return f'{start}<header srclang="{source}"/><body>\n{body}</body></tmx>\n'


def read(path, *fields, **options):
    """The fields of each segment: by default its key, name, source and text."""
    rows = []
    for lists in read_lists(Files(path, **options)):
        columns = {
            "key": [key and json.loads(key) for key in lists.keys.to_pylist()] if lists.keys else [],
            "segment": lists.places.field("segment").to_pylist(),
            "source": lists.sources.to_pylist(),
            "text": lists.texts.to_pylist(),
            "document": lists.documents.to_pylist(),
            "languages": [f"{lists.languages.source} {lists.languages.target}"] * len(lists),
            "references": lists.references and lists.references.to_pylist(),
        }
        rows += zip(*(columns[name] for name in fields or ("key", "segment", "source", "text")), strict=True)
    return rows


def annotated(path, *command):
    """The annotated copy that a command writes, by default `check`."""
    copy = path.with_name(f"copy-{path.name}")
    assert cli(*command or ["check"], "--hypotheses", path, "--output", copy) in (0, 3)
    return copy
