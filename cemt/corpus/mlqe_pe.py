"""MLQE-PE (Fomicheva et al., 2022): neural translations that its annotators rated, post-edited and tagged."""

import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

import orjson

from cemt.console import progress
from cemt.errors import InputError
from cemt.files.atomic import atomic_open
from cemt.files.paths import File

URL = "https://raw.githubusercontent.com/sheffieldnlp/mlqe-pe/2a670a1140416cf80507b5a829659383c878feb8/data/"
SPLITS = {"train": ("train", "train"), "val": ("dev", "dev"), "test": ("test", "test20")}  # folder, and files
_KINDS = "direct-assessments", "post-editing"


def _archive(kind: str, pair: str, folder: str) -> str:
    return f"{kind}/{folder}/{pair}-{folder}.tar.gz"


def archives(pair: str, root: File | None, downloads: Path) -> dict[str, list[Path]]:
    """Find each split's two archives under `root`, or without one download them."""
    names = {
        split: [_archive(kind, pair, folder) for kind in _KINDS] for split, (folder, _) in SPLITS.items()
    }
    return {
        split: [
            _find(name, Path(root).expanduser()) if root else _download(name, downloads)
            for name in split_names
        ]
        for split, split_names in names.items()
    }


def _find(name: str, root: Path) -> Path:
    for path in root / name, root / "data" / name:
        if path.is_file():
            return path
    raise InputError(
        f"{root / name} does not exist. Check data.pair, and give as data.root a copy of the `data` folder "
        "of github.com/sheffieldnlp/mlqe-pe, or leave it out to download the archives."
    )


def _download(name: str, folder: Path) -> Path:
    import pooch

    fields = Path(__file__).with_suffix(".sha256").read_text().split()
    checksums = dict(zip(fields[1::2], fields[::2], strict=True))
    if name not in checksums:
        pairs = sorted({PurePosixPath(known).name[:5] for known in checksums})
        raise InputError(f"data.pair must be one of {', '.join(pairs)}.")
    pooch.get_logger().setLevel("ERROR")
    try:
        with progress(f"Fetching {name}"):
            return Path(
                pooch.retrieve(URL + name, checksums[name], PurePosixPath(name).name, (folder / name).parent)
            )
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if isinstance(error, ValueError) else "the download failed"
        raise InputError(
            f"Cannot fetch {URL + name}: {cause}. Try again, or give the archives' folder as data.root."
        ) from None


def members(paths: list[Path]) -> dict[str, list[str]]:
    """The lines of each text file, by its name alone: the folders within the archives vary."""
    lines = {}
    for path in paths:
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    if (stream := archive.extractfile(member)) and not member.name.endswith(".pdf"):
                        text = stream.read().decode(errors="replace")
                        lines[PurePosixPath(member.name).name] = text.removesuffix("\n").split("\n")
        except (tarfile.TarError, EOFError, OSError, KeyError, zlib.error):
            raise InputError(f"{path} is cut off or damaged. Download it again.") from None
    return lines


def ratings(files: Mapping[str, list[str]], name: str, pair: str, column: str = "z_mean") -> list[float]:
    """Return each translation's mean rating: of the raters' z-scores, or with `mean` out of 100."""
    lines = files[f"{name}.{pair.replace('-', '')}.df.short.tsv"]
    header, *rows = (line.rstrip("\r").split("\t") for line in lines)
    return [float(row[header.index(column)]) for row in rows]


def records(files: Mapping[str, list[str]], name: str, pair: str) -> Iterator[dict]:
    """Yield a split as cemt JSON Lines objects, given the `members` of its archives and their name."""
    code, z_scores = pair.replace("-", ""), ratings(files, name, pair)
    post_editing = (files[f"{name}.{ending}"] for ending in ("src", "mt", "pe", "hter", "tags"))
    all_source_tags = files.get(f"{name}.source_tags", [])
    if len(all_source_tags) != len(z_scores):
        all_source_tags = [""] * len(z_scores)
    columns = (
        *post_editing,
        all_source_tags,
        files[f"mt.{name}.{code}"],
        files[f"word_probas.{name}.{code}"],
        z_scores,
    )
    for source, text, post_edit, hter, tags, source_tags, pieces, logprobs, rating in zip(
        *columns, strict=True
    ):
        hypothesis = {
            "text": text,
            "tokens": ["-" if piece == "@-@" else piece for piece in pieces.split()],
            "token_logprobs": list(map(float, logprobs.split())),
            "rating": rating,
            "hter": float(hter),
            "tags": tags,
        }
        if len(source_tags.split()) == len(source.split()):  # Else the label is missing, not wrong.
            hypothesis["source_tags"] = source_tags
        yield {"source": source, "hypotheses": [hypothesis], "references": [post_edit]}


def convert(paths: list[Path], split: str, pair: str, output: Path) -> None:
    """Write a split's archives as cemt JSON Lines."""
    files = members(paths)
    with atomic_open(output) as out:
        try:
            out.writelines(orjson.dumps(record) + b"\n" for record in records(files, SPLITS[split][1], pair))
        except (KeyError, IndexError, ValueError) as error:
            cause = f"there is no {error}" if isinstance(error, KeyError) else "their files do not agree"
            raise InputError(
                f"{paths[0]} and {paths[1]} are not MLQE-PE's: {cause}. Download them again."
            ) from None
