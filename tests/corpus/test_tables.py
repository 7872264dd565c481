"""What a table's columns are taken for."""

import gzip

import pytest

import cemt
from cemt.corpus import Files, Label, Tokenizer
from cemt.corpus.judgements import Judgements, read_judged
from cemt.corpus.reading import read_lists
from cemt.training.config.parsing import config_of
from support.corpus import column
from support.corpus import read as read
from support.runs import RECORDS, cli, metrics, read_jsonl


def pick(results, *names):
    return [tuple(row.get(name) for name in names) for row in results]


def train(folder, table, *settings):
    arguments = f"data.train.hypotheses={table}", f"cache_dir={folder}/store", f"hydra.run.dir={folder}/run"
    return cli("train", *arguments, "trainer.max_epochs=2", *settings)


def test_a_score_is_the_systems_only_if_the_user_says_so(read, caplog):
    table = "src,mt,score\nx,a,-1\ny,b,n/a\nz,c,\nw,d,-4\n"
    assert pick(read(table), "totals") == [(None,)] * 4 and "--column score=score" in caplog.text
    assert pick(read(table, columns={"score": ["Score"]}), "totals") == [(-1,), (None,), (None,), (-4,)]
    with pytest.raises(cemt.InputError, match="line 2: the score 'high'"):
        read("mt,score\na,high\n", columns={"score": ["score"]})


def test_the_published_mqm_table_does_not_leak_its_scores(data, tmp_path):
    table = data / "wmt22-qe/dev/en-de.sentences.csv.gz"
    assert train(tmp_path, table, "correctness/sentence=human", "data.columns.rating=z_score") == 0
    figures = metrics(tmp_path)["sentence"]
    assert not [name for name in figures["features"] if "total" in name] and figures["pearson"] < 0.6
    assert cli("score", tmp_path / "run/model", "--hypotheses", table, "-o", tmp_path / "out") == 0
    assert len(read_jsonl(tmp_path / "out")) == gzip.decompress(table.read_bytes()).count(b"\n") - 1


@pytest.mark.parametrize(
    ("table", "columns", "expected"),
    [
        ("id,en,de\n7,x,a\n", {}, ("7", "x", "a", None)),
        ("No;en-US;zh_Hans\n7;x;a\n", {}, (None, "x", "a", None)),
        ("en,id\nx,a\n", {}, (None, "x", "a", None)),
        ("Key\tEnglish\tGerman (Austria)\n7\tx\ta\n", {}, ("7", "x", "a", None)),
        ("id,source,de,notes\n7,x,a,\n", {}, ("7", "x", "a", None)),
        ("id,en,mt\n7,x,a\n", {}, ("7", "x", "a", None)),
        ("id,mt,de\n7,a,r\n", {}, ("7", None, "a", None)),
        ("src,mt,post_edit\nx,a,r\n", {}, (None, "x", "a", ["r"])),
        ("source,target,Post-edited\nx,a,r\n", {}, (None, "x", "a", ["r"])),
        ("source, mt\nx, a\n", {}, (None, "x", "a", None)),
        ("seg_id,id,mt\n7,8,a\n", {}, ("7", None, "a", None)),
        ("en,de,fr\nx,a,b\n", {"source": ["en"], "translation": ["fr"]}, (None, "x", "b", None)),
        (
            "Title\nA;B;C;D\nx;a;r;s\n",
            {"translation": ["B"], "reference": ["C", "D"]},
            (None, None, "a", ["r", "s"]),
        ),
        ("id,src,mt,translation\n7,x,a,b\n", {"translation": ["mt"], "key": [""]}, (None, "x", "a", None)),
    ],
)
def test_columns(read, table, columns, expected):
    assert pick(read(table, columns=columns), "key", "source", "text", "references") == [expected]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        ("en,de,fr\nx,a,b\n", {}, "--column translation=NAME"),
        ("en,de\nx,a\n", {"translation": ["German"]}, "line 1: there is no column 'German'.*'en', 'de'"),
        ("en,de\nx,a\n", {"hypothesis": ["de"]}, "role must be one of"),
        ("mt,ref,post_edit\na,r,s\n", {}, "could be 'ref' or 'post_edit'.*--column reference="),
        (
            "source,target,prediction\nx,a,0.9\n",
            {},
            "'prediction' is named as a translation, but holds numbers",
        ),
        ("0 ||| a\n", {"translation": ["a"]}, "moses, which has no columns"),
    ],
)
def test_what_is_unclear_is_refused(read, table, columns, message):
    with pytest.raises(cemt.InputError, match=message):
        read(table, name="table.csv", columns=columns)


def test_each_row_is_a_translation_unless_a_column_makes_lists(read):
    assert column(read("id,source,mt\n1,x,a\n1,x,b\n1,y,c\n"), "id") == [0, 1, 2]
    by_system = "system,doc,id,source,mt\nA,d,1,x,a\nA,e,1,x,b\nB,d,1,x,c\nB,e,1,x,d\nB,e,1,x,e\n,e,1,x,f\n"
    assert pick(read(by_system), "id", "text", "scores") == [
        (0, "a", {"system=A": 1}),
        (0, "c", {"system=B": 1}),
        (1, "b", {"system=A": 1}),
        (1, "d", {"system=B": 1}),
        (2, "e", {}),
        (3, "f", {}),
    ]
    assert column(read(by_system, columns={"system": [""]}), "text") == list("abcdef")
    assert column(read("source,rank,mt\nx,1,a\nx,2,b\nx,1,c\nx,2,d\ny,,e\n"), "id") == [0, 0, 1, 1, 2]


def test_a_file_of_ratings_follows_the_rows_of_the_table(write):
    table = write("rows.csv", "system,source,mt\nA,x,a\nA,y,b\nB,x,c\nB,y,d\n")
    [batch] = read_judged(Files(table), Judgements((write("ratings", "1\n2\n3\n4\n"),)), Tokenizer())
    assert dict(zip(batch.texts.to_pylist(), batch.ratings, strict=True)) == {"a": 1, "b": 2, "c": 3, "d": 4}


def test_systems_are_known_by_name_and_all_are_scored(tmp_path, write, capsys):
    def table(records, order):
        rows = (
            f"{'AB'[n]}\t{record['source']}\t{record['hypotheses'][n]['text']}\t{record['references'][0]}\n"
            for n in order
            for record in records
        )
        return write("systems.tsv", "".join(["system\tsource\tmt\treference\n", *rows]))

    records = [record for record in RECORDS if len(record["hypotheses"]) > 1]
    assert train(tmp_path, table(records[:150], [0, 1])) == 0
    model, results = tmp_path / "run/model", []
    for order in [0, 1], [1, 0]:
        assert (
            cli("score", model, "--hypotheses", table(records[150:160], order), "-o", tmp_path / "out") == 0
        )
        results.append({(r["id"], r["system"]): r["head"] for r in read_jsonl(tmp_path / "out")})
    assert len(results[0]) == 20 and results[0] == results[1] and set(results[0].values()) == {"list+scores"}
    assert cli("filter", model, "--hypotheses", tmp_path / "systems.tsv", "--precision", 0.1) == 1
    assert "several systems" in capsys.readouterr().err


def test_a_fault_in_a_column_stops_only_those_who_use_it(example_model, tmp_path, write, capsys):
    rows = (
        f"{r['source']}\t{r['hypotheses'][0]['text']}\t{r['references'][0]}\tgood\tui menu\n"
        for r in RECORDS[:80]
    )
    table = write("rows.tsv", "".join(["source\tmt\treference\trating\ttags\n", *rows]))
    assert cli("score", example_model, "--hypotheses", table) == 0
    assert train(tmp_path, table, "correctness/sentence=human") == 1
    assert "line 2: the rating 'good'" in capsys.readouterr().err
    assert train(tmp_path, table, "correctness/word=tags") == 1
    assert "line 2: 'ui' is no tag" in capsys.readouterr().err
    assert train(tmp_path, table) == 0


def test_n_a_is_no_label(write):
    table = write("rows.csv", "mt,ref,rating,tags\na,a,1,OK\nb,#N/A,n/a,N/A\n")
    [batch] = read_judged(Files(table), Judgements(), Tokenizer("none"))
    assert batch.labelled.tolist() == [~Label.SOURCE_TAGS, 0]


@pytest.mark.parametrize("rule", [["--threshold", 0], ["--least", 1], ["--precision", 0.3]])
@pytest.mark.parametrize("kind", ["table", "jsonl"])
def test_a_row_with_no_source_gets_no_figure_and_goes_to_review(example_model, tmp_path, write, rule, kind):
    text = {
        "table": "source,mt\nil croit,he thinks\n \u200b,he thinks\nil dort,he sleeps\n",
        "jsonl": "".join(
            f'{{"source": {source}, "hypotheses": ["he thinks"]}}\n'
            for source in ('"il croit"', "null", '"il"')
        ),
    }[kind]
    assert cli("filter", example_model, "--hypotheses", write("in", text), *rule, "-o", tmp_path / "out") == 0
    first, blank, last = read_jsonl(tmp_path / "out")
    assert first["p_correct"] and last["p_correct"] and (blank["p_correct"], blank["accept"]) == (None, False)
    assert [(word["p_correct"], word["ok"]) for word in blank["words"]] == [(None, None)] * 2


def test_every_use_takes_a_blank_source(example_model):
    estimator, arguments = cemt.load(example_model), ([""], [["it grows", "he thinks"]])
    [best], [shown] = cemt.select(estimator, *arguments), cemt.highlight(estimator, *arguments)
    assert (best.rank, best.p_correct, shown.doubtful) == (0, None, [])
    assert cemt.recombine(estimator, *arguments) == ["it grows"]
    assert cemt.complete(estimator, "", arguments[1][0], "") == ""


def test_a_csv_of_one_column_is_unquoted(read):
    assert column(read('mt\n"a, b"\nc\n"d\ne"\n', name="one.csv"), "text") == ["a, b", "c", "d\ne"]
    assert column(read('mt\na, b; c\n"Yes," he said\n', name="one.csv"), "text") == [
        "a, b; c",
        '"Yes," he said',
    ]


def test_a_file_in_step_with_its_source_has_no_header(read):
    lines = "Source, translation\nHello, world\n"
    assert pick(read(lines, lines), "source", "text")[0] == ("source , translation", "Source, translation")


def test_keys_that_keep_rows_out_of_lists_are_pointed_out(write, caplog):
    table = write("rows.csv", "id,source,mt,rank\n1,x,a,1\n2,x,b,2e0\n")
    assert list(map(len, read_lists(Files(table)))) == [2] and "--column key=" in caplog.text
    assert list(map(len, read_lists(Files(table, columns={"key": [""]})))) == [1]


def test_the_columns_are_those_of_the_splits_that_are_tables():
    settings = "data.train.hypotheses=a.txt", "data.test.hypotheses=b.csv", "data.columns.translation=de"
    files = config_of(settings).data.files()
    assert (files["train"].columns, files["test"].columns) == ({}, {"translation": ["de"]})
