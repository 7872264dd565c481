"""Damage, full disks, interruptions and careless paths: nothing is lost, and nothing wrong is served."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import cemt
from cemt.corpus import Files, Tokenizer
from cemt.features import select
from cemt.files.arrays import map_arrays, save_arrays
from cemt.models.model import MODEL
from cemt.smt.system import SYSTEM, System
from cemt.store import Store, Table, store_corpus
from support.runs import RECORDS, cli, jsonl
from support.store import examples_of
from support.toy import parallel

posix = pytest.mark.skipif(os.name != "posix", reason="It needs signals, links and limits.")


def test_any_flipped_byte_of_an_entry_is_noticed(tmp_path):
    store, made = Store(tmp_path), []

    def get():
        return store.entry("key", lambda: made.append(1) or {"values": np.arange(3)})["values"].tolist()

    get()
    good = store.path("key").read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(0, len(good), 7)]
    for count, bad in enumerate([b"", b"\0" * 3, b"\0" * 4, *flipped], 2):
        store.path("key").write_bytes(bad)
        assert get() == [0, 1, 2] and len(made) == count


def test_damaged_and_absent_entries_give_the_same_rows(tmp_path):
    def columns():
        examples, every = examples_of(tmp_path, Files(jsonl(tmp_path / "in", RECORDS[:12])), True, 2)
        table = Table.join(list(examples.tables("word", select("word", examples.inputs).features, [], every)))
        return {name: values.tolist() for name, values in table.features.items()}

    before = columns()
    for n, entry in enumerate(sorted(tmp_path.glob("*/*.arrow"))):
        entry.write_bytes(b"") if n % 2 else entry.unlink()
    assert columns() == before


def test_a_file_that_changes_during_a_run_is_not_stored(tmp_path, write):
    store, file = Store(tmp_path / "store"), write("lists", "a b\n")
    [shard], stamp = store_corpus(store, Files(file), Tokenizer()), file.stat()
    store.clear()
    file.write_text("a c d\n")
    os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    with pytest.raises(cemt.InputError, match="changed during this run"):
        shard.batch()
    assert store.usage()[0] == 0


def test_the_cache_is_shown_and_cleared_under_a_running_job(tmp_path, write, capsys):
    store = Store(tmp_path)
    held = store.entry("old", lambda: {"values": np.arange(1000)})
    others = [write("notes.arrow", "x"), store.path("old").with_name("mine.arrow")]
    others[1].write_text("x")
    assert cli("cache", tmp_path) == 0 and "1 entries, 8." in capsys.readouterr().out

    def make():
        assert cli("cache", tmp_path, "--clear") == 0
        return {"values": np.arange(2)}

    assert store.entry("new", make)["values"].tolist() == [0, 1]
    assert not store.path("old").exists() and held["values"].sum() == 499_500
    assert cli("cache", tmp_path, "--clear") == 0 and cli("cache", tmp_path / "none") == 1
    assert sorted(filter(os.path.isfile, tmp_path.rglob("*"))) == sorted(others)


@posix
def test_no_input_or_model_is_overwritten(example_model, tmp_path, write, monkeypatch, capsys):
    text, model = write("text", "a b\n"), shutil.copytree(example_model, tmp_path / "model")
    (tmp_path / "soft").symlink_to(text)
    (tmp_path / "hard").hardlink_to(text)
    (tmp_path / "weights").symlink_to(model / "weights.safetensors")
    with text.open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        for source, output in [
            *((text, name) for name in ("soft", "hard", "model/../text", "model/model.json", "weights")),
            (tmp_path / "soft", "text"),
            ("-", "text"),
        ]:
            assert cli("smt", "lm", "train", source, "-o", tmp_path / output) == 1
            assert "Choose another --output" in capsys.readouterr().err
    assert cli("smt", "train", text, text, "-o", model) == 1
    assert text.read_text() == "a b\n" and cemt.load(model)


def started(script, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], **pipes, **options)


@posix
@pytest.mark.parametrize("name", ["out", "out.gz"])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, write, capsys, name):
    import resource

    text, output = write("text", "\n".join(record["source"] for record in RECORDS)), write(name, "earlier")
    assert cli("smt", "lm", "train", text, "-o", os.devnull) == 0
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, before[1]))
    try:
        status = cli("smt", "lm", "train", text, "-o", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert status == 1 and "free space" in capsys.readouterr().err
    assert output.read_text() == "earlier" and sorted(tmp_path.iterdir()) == [output, text]


ENDLESS = """
import sys, numba, numpy
from cemt.files.atomic import atomic_open
from cemt.interrupt import stop_at_ctrl_c

@numba.njit("void(int64[:])", nogil=True)
def endless(count):
    print("started")
    while count[0] >= 0:
        count[0] = count[0] * 3 % 7

stop_at_ctrl_c()
with atomic_open(sys.argv[1]) as out:
    out.write(b"later")
    endless(numpy.ones(1, numpy.int64))
"""


@posix
@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
def test_a_signal_within_a_kernel_leaves_the_earlier_file(tmp_path, write, sent):
    output, number = write("out", "earlier"), getattr(signal, sent)
    with started(
        ENDLESS,
        output,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"started\n"
            process.send_signal(number)
            assert process.communicate(timeout=60)[1] == b"" and process.returncode == -number
        finally:
            process.kill()
    assert output.read_text() == "earlier"
    assert sent == "SIGKILL" or list(tmp_path.iterdir()) == [output]


def test_a_closed_pipe_ends_a_command_quietly(write):
    text = write("text", "a b\n" * 50_000)
    with started(
        "from cemt.__main__ import run; run()", "label", "--hypotheses", text, "--references", text
    ) as process:
        assert json.loads(process.stdout.readline())["werg"] == 0
        process.stdout.close()
        assert process.stderr.read() == b""


@posix
@pytest.mark.parametrize("name", ["model.json", "resources.arrow"])
def test_a_model_reads_nothing_outside_its_folder(example_model, tmp_path, name):
    model = shutil.copytree(example_model, tmp_path / "model")
    (model / name).unlink()
    (model / name).symlink_to(example_model / name)
    with pytest.raises(cemt.InputError, match=f"{name} leads out of the folder"):
        cemt.load(model)
    (link := tmp_path / os.fsdecode(b"caf\xe9" if sys.platform == "linux" else b"link")).symlink_to(
        example_model
    )
    assert cemt.load(link)


def test_a_changed_value_is_refused_and_another_layout_is_not(example_model, tmp_path):
    file = shutil.copytree(example_model, tmp_path / "model") / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()), indent=8), "utf-8-sig", newline="\r\n")
    assert cemt.load(file.parent)
    file.write_bytes(file.read_bytes().replace(b'"slope": ', b'"slope": -'))
    with pytest.raises(cemt.InputError, match=r"damaged: model\.json"):
        cemt.load(file.parent)


def misfits(array):
    """Versions of an array that would lead a kernel past the end of it, or of another."""
    yield array[: len(array) // 2]
    if isinstance(array, np.ndarray) and array.dtype.kind == "i" and array.itemsize > 2:
        yield np.full_like(array, np.iinfo(array.dtype).min)


@pytest.mark.parametrize("kind", [MODEL, SYSTEM], ids=["model", "system"])
def test_arrays_that_do_not_fit_are_refused_despite_their_checksums(example_model, tmp_path, kind):
    folder, name, load = example_model, "resources.arrow", cemt.load
    if kind is SYSTEM:
        folder, name, load = tmp_path / "system", "tables.arrow", System.load
        System.train(*parallel(50)).save(folder)
    arrays, description = map_arrays(folder / name), json.loads((folder / f"{kind.name}.json").read_text())
    for key in arrays.keys() - {"spelling.exceptions"}:
        for bad in misfits(arrays[key]):
            with kind.saving(tmp_path / "bad", description) as temporary:
                for other in description["sha256"]:
                    shutil.copy(folder / other, temporary)
                save_arrays(temporary / name, arrays | {key: bad})
            with pytest.raises(cemt.InputError, match=f"The {kind.name} in .*bad"):
                load(tmp_path / "bad")
            shutil.rmtree(tmp_path / "bad")
