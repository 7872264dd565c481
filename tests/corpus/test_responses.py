"""Saved responses of language models and translation services. The samples follow the vendors' types."""

import json
import math
import re
from contextlib import suppress
from copy import deepcopy

import pytest

from cemt.corpus import Files, Tokenizer, read_batches
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.recognition import recognise
from cemt.errors import InputError
from cemt.features import Context, Inputs, extract, select
from cemt.resources import Resources
from support.corpus import column, json_lines, rows
from support.corpus import read as read
from support.formats import pick
from support.runs import RECORDS, cli, jsonl, read_jsonl


def choice(text, pieces, values, index=0, **more):
    entries = [
        {"token": piece.decode(errors="backslashreplace"), "bytes": list(piece), "logprob": value}
        for piece, value in zip(pieces, values, strict=True)
    ]
    return {"index": index, "message": {"content": text}, "logprobs": {"content": entries}, **more}


def result(key, text):
    body = {"choices": [choice(text, [text.encode()], [-1])]}
    return {"custom_id": key, "response": {"status_code": 200, "body": body}, "error": None}


CAT, LOST = "猫".encode(), "\ufffd".encode()
LEGACY = {"tokens": ["a", "bytes: \\xe7\\x8c", "bytes:\\xab", " b"], "token_logprobs": [-1, -2, -4, -8]}


@pytest.mark.parametrize(
    ("response", "end"),
    [
        (choice("a 猫 b", [b"a", b" " + CAT[:2], CAT[2:], b" b"], [-1, -2, -4, -8]), 0),
        (choice("a 猫 b", [b"a", b" " + LOST, LOST, b" b", b"<|im_end|>"], [-1, -2, -4, -8, -16]), -16),
        (choice("a 猫 b", [b"a ", b"", CAT, b" b", b""], [-1, -2, -4, -8, -16]), -16),
        (choice("a 猫 b", [token.encode() for token in ("a", "ĠçĮ", "«", "Ġb")], [-1, -2, -4, -8]), 0),
        (choice("a 猫 b\n", [b"<think>a", b"</think>", b"a ", CAT, b" b\n"], [-9, -9, -1, -6, -8]), 0),
        ({"text": "a 猫 b", "logprobs": LEGACY}, 0),
    ],
    ids=["split", "lost bytes", "held back", "byte-level", "reasoning", "completions"],
)
def test_a_character_split_across_tokens(read, response, end):
    result = read(json_lines({"choices": [response]}))
    assert pick(result, "text", "logprobs", "end_logprobs", "totals") == [
        ("a 猫 b", [-1, -6, -8], end, end - 15)
    ]


@pytest.mark.parametrize(
    "dump",
    [
        lambda body: json_lines(body, body),
        lambda body: json.dumps(body, indent=2) * 2,
        lambda body: json.dumps([body, body]),
        lambda body: json.dumps([body, body], indent=1),
    ],
)
def test_choices_make_a_list(read, dump, caplog):
    choices = [
        choice("x@@ y", [b"x@@ y"], [-9999.0], 1, finish_reason="length"),
        choice("&lt;", [b"&lt;"], [-1]),
    ]
    result = read(dump({"choices": choices}))
    assert pick(result, "id", "text", "totals") == [
        (n, *row) for n in (0, 1) for row in (("&lt;", -1), ("x@@ y", -20))
    ]
    assert "cut off" in caplog.text


def test_batch_is_sorted_and_keeps_failures(read, caplog):
    expired = {"custom_id": "r-9", "response": None, "error": {"code": "batch_expired"}}
    refused = {"custom_id": "r-8", "response": {"status_code": 400, "body": {"error": {}}}, "error": None}
    lists = read(json_lines(expired, result("r-10", "c"), refused, result("r-8", "a")), "x\ny\nz\n")
    assert pick(lists, "key", "text", "source") == [("r-8", "a", "x"), ("r-9", "", "y"), ("r-10", "c", "z")]
    assert "failed" in caplog.text


def test_ids_with_gaps_do_not_order_a_batch_by_its_source(read):
    text = json_lines(result("str-9041", "a"), result("str-17", "b"))
    with pytest.raises(InputError, match="do not number them"):
        read(text, "x\ny\n")
    assert column(read(text), "key") == ["str-17", "str-9041"]


@pytest.mark.parametrize("command", ["check", "score"])
def test_a_translation_that_was_cut_off_is_never_accepted(tmp_path, example_model, command):
    bodies = [
        chat(said("It is raining a lot", reason=reason)) | {"source": "Il pleut beaucoup ici"}
        for reason in ("stop", "length")
    ]
    arguments = [command, example_model] if command == "score" else [command]
    cli(*arguments, "--hypotheses", jsonl(tmp_path / "in", bodies), "-o", output := tmp_path / "out.jsonl")
    whole, cut = read_jsonl(output)
    assert whole["findings"] == [] and cut.get("p_correct", 0) < 0.05
    assert [(found["kind"], found["critical"]) for found in cut["findings"]] == [("omission", True)]


def test_batch_without_numbers_keeps_its_order(read):
    text = json_lines(result("pear", "a"), result("apple", "b"))
    assert (
        column(read(text), "key") == column(read(text, "x\ny\n", format="openai"), "key") == ["pear", "apple"]
    )


def entries(tokens):
    """Log-probabilities of -1, -2, -4 and so on."""
    return [{"token": token, "logprob": -(2.0**n)} for n, token in enumerate(tokens)]


def said(content, tokens=None, reason="stop", **message):
    """A chat completion's choice."""
    return {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "logprobs": None if tokens is None else {"content": entries(tokens)},
        "finish_reason": reason,
    }


def chat(*choices):
    return {"object": "chat.completion", "choices": [item | {"index": n} for n, item in enumerate(choices)]}


def output(*parts, **more):
    return {"type": "message", "role": "assistant", "status": "completed", "content": list(parts), **more}


def output_text(text, tokens=()):
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": entries(tokens)}


def response(*items, status="completed", reason=None):
    """Of OpenAI's Responses API."""
    thought = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]}
    details = reason and {"reason": reason}
    return {
        "object": "response",
        "status": status,
        "error": None,
        "incomplete_details": details,
        "output": [thought, *items],
    }


def claude(*texts, reason="end_turn"):
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "x"}]
    blocks += [{"type": "text", "text": text} for text in texts]
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": reason}


def candidate(text, tokens=(), reason="STOP", **more):
    chosen = [{"token": entry["token"], "logProbability": entry["logprob"]} for entry in entries(tokens)]
    content = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": text}]}
    return {"content": content, "finishReason": reason, "logprobsResult": {"chosenCandidates": chosen}} | more


def gemini(*candidates):
    return {"candidates": list(candidates), "usageMetadata": {"totalTokenCount": 9}}


def ollama(text, tokens=(), done=True, **more):
    message = {"role": "assistant", "content": text, "thinking": "Hm."}
    return {"model": "m", "message": message, "done": done, "logprobs": entries(tokens), **more}


def generated(text, tokens=(), done=True):
    return {"model": "m", "response": text, "thinking": "Hm.", "done": done, "logprobs": entries(tokens)}


def deepl(*texts):
    return {"translations": [{"detected_source_language": "FR", "text": text} for text in texts]}


def google(*texts):
    return {"translations": [{"translatedText": text} for text in texts]}


def snake_case(value):
    """As an SDK writes a response of Google's."""
    return json.loads(re.sub(r"(?<=[a-z])[A-Z]", lambda letter: f"_{letter[0].lower()}", json.dumps(value)))


def format_of(write, text):
    return recognise(Input(write("responses", text), "utf-8", (), None)).name


def rows_of(write, text):
    """As `read`, at one block size."""
    batches = read_batches(Files(write("responses", text)), Tokenizer())
    return [row for batch in batches for row in rows(batch)]


TEXT, TOKENS = "a b@@ c", ["a", " b@@ c"]
PARTS = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": TEXT}]
LAYOUTS = {  # a response, its format, and its total
    "chat": (chat(said(TEXT, TOKENS, reasoning_content="Hm.")), "openai", -3),
    "content as a list": (chat(said(PARTS, TOKENS)), "openai", -3),
    "in a record": ({"message": "ok", "response": chat(said(TEXT))}, "openai", None),
    "Responses": (response(output(output_text(TEXT, TOKENS))), "openai", -3),
    "Responses in parts": (
        response(
            output(output_text("Wait.", ["Wait."]), phase="commentary"),
            output(output_text("a", ["a"]), output_text(" b@@ c", [" b@@ c"]), phase="final_answer"),
        ),
        "openai",
        -2,
    ),
    "Responses unscored": (response(output(output_text(TEXT))), "openai", None),
    "Anthropic": (claude(*TOKENS), "anthropic", None),
    "Gemini": (gemini(candidate(TEXT, TOKENS)), "gemini", -3),
    "Gemini SDK": (snake_case(gemini(candidate(TEXT, TOKENS, index=None))), "gemini", -3),
    "Gemini's older SDK": (snake_case(gemini(candidate(TEXT, reason=1, avgLogprobs=0.0))), "gemini", None),
    "Ollama chat": (ollama(TEXT, TOKENS), "ollama", -3),
    "Ollama generate": (generated(TEXT, TOKENS), "ollama", -3),
    "DeepL": (deepl(TEXT), "deepl", None),
    "DeepL without a language": ({"translations": [{"text": TEXT}]}, "deepl", None),
    "DeepL SDK": ({"text": TEXT, "detected_source_lang": "FR"}, "deepl", None),
    "Google v2": ({"data": google(TEXT)}, "google-translate", None),
    "Google v2 SDK": ({"translatedText": TEXT, "input": "x"}, "google-translate", None),
    "Google v3": (google(TEXT), "google-translate", None),
    "Google v3 SDK": (snake_case(google(TEXT) | {"glossaryTranslations": []}), "google-translate", None),
    "Google glossary": (
        google("no") | {"glossaryTranslations": [{"translatedText": TEXT}]},
        "google-translate",
        None,
    ),
}


@pytest.mark.parametrize(("body", "format", "total"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_however_it_is_saved(write, caplog, body, format, total):
    for text in (
        json_lines(body, body),
        json_lines([body], [body]),
        json.dumps(body) * 2,
        json.dumps(body, indent=2, sort_keys=True) * 2,
        json.dumps([body, body]),
        json.dumps([[body], [body]], indent=1),
    ):
        assert format_of(write, text) == format
        result = rows_of(write, text)
        assert [(row["id"], row["text"], row.get("totals")) for row in result] == [
            (n, TEXT, total) for n in (0, 1)
        ]
    assert not caplog.text


REFUSAL = {"type": "refusal", "refusal": "No."}
NOTHING = {
    "refusal": (chat(said(None, refusal="No.")), "refused"),
    "refusal as a part": (chat(said([REFUSAL])), "refused"),
    "filter": (chat(said("The", ["The"], "content_filter")), "content filter"),
    "filter without a message": (chat({"finish_reason": "content_filter"}), "content filter"),
    "empty": (chat(said(" ", [" "])), "no translation"),
    "tool": (chat(said("Let me see.", reason="tool_calls")), "no translation"),
    "no choices": (chat(), "no translation"),
    "endless reasoning": (chat(said("<think>Hm", ["<think>", "Hm"], "length")), "cut off"),
    "error": ({"error": {"message": "Slow down."}}, "failed"),
    "Responses refusal": (response(output(REFUSAL)), "refused"),
    "Responses filter": (response(status="incomplete", reason="content_filter"), "content filter"),
    "Responses only reasoning": (response(status="incomplete", reason="max_output_tokens"), "cut off"),
    "Responses cancelled": (response(output(output_text("The")), status="cancelled"), "failed"),
    "Anthropic refusal": (claude("I will not.", reason="refusal"), "refused"),
    "Anthropic error": ({"type": "error", "error": {"type": "overloaded_error"}}, "failed"),
    "Gemini prompt": ({"promptFeedback": {"blockReason": "SAFETY"}}, "content filter"),
    "Gemini candidate": (gemini({"finishReason": "RECITATION"}), "content filter"),
    "Gemini no parts": (gemini({"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}), "cut off"),
    "Gemini only usage": ({"usageMetadata": {"totalTokenCount": 9}}, "no translation"),
    "Gemini other": (gemini(candidate("The", reason="OTHER")), "failed"),
    "Ollama error": ({"error": "no such model"}, "failed"),
    "DeepL error": ({"message": "Quota exceeded"}, "failed"),
    "Google no text": ({"translations": [{}]}, "failed"),
}


@pytest.mark.parametrize(("body", "warning"), NOTHING.values(), ids=NOTHING)
def test_a_response_without_a_translation_keeps_its_place(write, caplog, body, warning):
    result = rows_of(write, json_lines(body, chat(said("a", ["a"]))))
    assert pick(result, "id", "text", "totals") == [(0, "", -20), (1, "a", -1)]
    [message] = caplog.messages
    assert "line 1" in message and warning in message


@pytest.mark.parametrize(
    "body",
    [
        response(output(output_text("The")), status="incomplete", reason="max_output_tokens"),
        claude("The", reason="max_tokens"),
        gemini(candidate("The", reason="MAX_TOKENS")),
        ollama("The", done_reason="length"),
    ],
)
def test_a_cut_off_translation_is_kept(write, caplog, body):
    assert column(rows_of(write, json_lines(body)), "text") == ["The"]
    assert "cut off" in caplog.text


def word_feature(write, name, *choices):
    [batch] = read_batches(Files(write("responses", json_lines(chat(*choices)))), Tokenizer())
    inputs = Inputs.of([batch])
    features = [feature for feature in select("word", inputs).features if feature.name == name]
    return extract(Context(batch, Resources(), inputs), features)[name]


@pytest.mark.parametrize(
    "name",
    [
        "posterior_any",
        "posterior_target",
        "posterior_flat_any",
        "posterior_sharp_any",
    ],
)
@pytest.mark.parametrize("empty", [said(None, refusal="No."), said("", ["<|im_end|>"])])
def test_an_empty_choice_takes_no_posterior_mass(write, name, empty):
    real = said("a b", ["a", " b"]), said("a c", ["a", " ", "c"])
    result = word_feature(write, name, empty, *real)
    assert result == pytest.approx(word_feature(write, name, *real), abs=1e-6)
    assert result[0] == pytest.approx(1)


def test_an_empty_choice_keeps_its_rank(read):
    body = gemini(
        candidate("b", ["b", ""], index=2), {"finishReason": "SAFETY", "index": 1}, candidate("a", "a")
    )
    assert pick(read(json_lines(body)), "text", "totals") == [("a", -1), ("", -23), ("b", -3)]


def test_gemini_leaves_out_a_log_probability_of_0(read):
    chosen = {"chosenCandidates": [{"token": "a"}, {"token": " b", "logProbability": -1}]}
    assert column(read(json_lines(gemini(candidate("a b", logprobsResult=chosen)))), "logprobs") == [[0, -1]]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>\nSay a.\n</think>\n\na", "a"),
        ("\n<think></think><thinking>Hm.</thinking> a", "a"),
        ("Say a.\n</think>\na", "a"),
        ("Say a.</think>a", "a"),
        ("[THINK]Hm.[/THINK]a", "a"),
        ("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>a", "a"),
        ("<think>Hm.</think>Write <think>x</think>.", "Write <think>x</think>."),
        ("Write <think>x</think>.", "Write <think>x</think>."),
        ("Hm. </think>a", "a"),
        ("The tag `</think>` ends it.", "The tag `</think>` ends it."),
        ("Close it with </think> here.", "Close it with </think> here."),
    ],
)
def test_reasoning_in_the_content_is_left_out(write, content, text):
    tokens = [content.removesuffix(text), text]
    [row] = rows_of(write, json_lines(chat(said(content, tokens))))
    assert (row["text"], row["totals"]) == (text, -2 if tokens[0] else -3)


@pytest.mark.parametrize(
    ("text", "before", "answer", "after"),
    [
        ("end", ["Hm", "</think>"], ["end"], ["<|im_end|>"]),
        ("end", [], ["end"], ["<|im_end|>"]),
        ("end", [], ["end"], ["<|", "im_", "end", "|>"]),
        ("s", [], ["s"], ["</s>"]),
        ("a", [], ["a"], ["\nTranslation"]),
        ("a b", ["Say", "a", "b", "."], ["a", "b"], []),
        ("a b", ["▁Say", "▁a", "▁b", "."], ["▁a", "▁b"], ["</s>"]),
        ("a é", ["Say", "Ġso", "Ċ"], ["a", "ĠÃ©"], ["<｜end▁of▁sentence｜>"]),
        ("a b", ["a", " b", "?", "</", "think", ">", "\n\n"], ["a", " b"], []),
        ("a b", ["Hm", "</think>", "ĊĊ"], ["a", "Ġb"], []),
        ("a 猫", ["a", " 猫", "</think>"], ["a", " \ufffd"], ["<|im_end|>"]),
        ("a b", ["Hm", "</think>"], ["a", " c"], []),
    ],
)
def test_only_the_answer_and_its_end_are_scored(write, text, before, answer, after):
    tokens = [*before, *answer, *after]
    values = column(entries(tokens), "logprob")[len(before) :]
    [row] = rows_of(write, json_lines(chat(said(text, tokens))))
    assert row["totals"] == sum(values)
    assert (row["logprobs"], row["end_logprobs"]) == (values[: len(answer)], sum(values[len(answer) :]))


@pytest.mark.parametrize(
    "logprobs",
    [
        None,
        {"content": []},
        {"content": None, "refusal": None},
        {"content": [{"token": "a b"}]},
        {"content": [{"token": "a b", "logprob": math.nan}]},
        {"content": [{"token": "a b", "logprob": 3}]},
        {"content": entries(["Only", " thoughts", " here"])},
        {"content": entries(["a b", "</think>"])},
        {"tokens": ["a", " b"], "token_logprobs": [-1]},
    ],
)
def test_a_list_without_usable_logprobs_has_no_scores(write, caplog, logprobs):
    good = said("a", ["a"])
    result = rows_of(
        write, json_lines(chat(good), chat(good, said("a b") | {"logprobs": logprobs}), chat(good))
    )
    assert [(row["text"], row.get("totals")) for row in result] == [
        ("a", -1),
        ("a", None),
        ("a b", None),
        ("a", -1),
    ]
    assert "line 2: a response has no log-probabilities" in caplog.text


def test_training_and_scoring_with_failures(tmp_path, capsys):
    def answer(record):
        texts = [hypothesis["text"] for hypothesis in record["hypotheses"][:3]]
        choices = [said(text, [text]) for text in texts]
        return chat(*choices) | {"source": record["source"], "references": record["references"]}

    def train(bodies):
        settings = f"cache_dir={tmp_path}/store", f"hydra.run.dir={tmp_path}/run", "trainer.max_epochs=1"
        return cli("train", f"data.train.hypotheses={jsonl(tmp_path / 'train', bodies)}", *settings)

    bodies = [answer(record) for record in RECORDS[:150]]
    bodies[1] |= chat(said(None, refusal="No."), said("a", ["a"]))
    bodies[2] |= {"error": {"message": "Slow down."}}
    unscored = bodies[3] | chat(said("a", []), said("b", []))
    assert train([*bodies, unscored]) == 0
    assert re.search("1 of 151 lists of .* lack token log-probabilities", capsys.readouterr().err)
    response = jsonl(tmp_path / "new", [bodies[1], unscored, bodies[1]])
    assert cli("score", tmp_path / "run/model", "--hypotheses", response, "-o", tmp_path / "scores") == 0
    assert column(read_jsonl(tmp_path / "scores"), "head") == ["list+scores", "list", "list+scores"]


@pytest.mark.parametrize("chunk", [ollama, generated])
def test_ollamas_chunks_are_joined(read, chunk):
    thought = chunk("", ["<think>", "a", "</think>"], done=False)
    chunks = [thought, chunk("a", ["a"], done=False), chunk(" b", [" ", "b"], done=False), chunk("")]
    broken = [chunk("c", ["c"], done=False), {"error": "out of memory"}]
    assert pick(read(json_lines(*chunks, *broken, *chunks), "x\ny\nz\n"), "text", "logprobs") == [
        ("a b", [-1, -3]),
        ("", []),
        ("a b", [-1, -3]),
    ]


@pytest.mark.parametrize("service", [deepl, google, lambda *texts: {"data": google(*texts)}])
def test_translations_of_consecutive_sources_are_no_list(read, service):
    texts = [" a ", "", "<think>b</think>c"]
    result = read(json_lines(service(*texts[:2]), service(texts[2])), "x\ny\nz\n")
    assert pick(result, "id", "source", "text") == list(zip(range(3), "xyz", texts, strict=True))


def test_sources_saved_with_the_translations(read):
    assert column(read(json_lines(deepl("a", "b") | {"source": ["x", "y"]})), "source") == ["x", "y"]
    assert column(read(json_lines([{"translatedText": "a", "input": "x"}])), "source") == ["x"]


def test_googles_html_escapes_stay_and_are_undone_to_compare(read):
    escaped, plain = read(json_lines(google("it&#39;s &amp; more"), google("it's & more")))
    assert escaped["text"] == "it&#39;s &amp; more" and escaped["words"] == plain["words"]


BATCHES = {  # the format, a line with a translation, and one that failed
    "Responses": (
        "openai-batch",
        lambda key, text: {
            "custom_id": key,
            "response": {"status_code": 200, "body": response(output(output_text(text)))},
        },
        lambda key: {"custom_id": key, "response": {"status_code": 200, "body": response(output(REFUSAL))}},
    ),
    "Anthropic": (
        "anthropic-batch",
        lambda key, text: {"custom_id": key, "result": {"type": "succeeded", "message": claude(text)}},
        lambda key: {"custom_id": key, "result": {"type": "expired"}},
    ),
    "Gemini": (
        "gemini-batch",
        lambda key, text: {"response": gemini(candidate(text)), "key": key},
        lambda key: {"error": {"code": 3}, "key": key},
    ),
    "Vertex AI": (
        "gemini-batch",
        lambda key, text: {
            "key": key,
            "status": "",
            "processed_time": "",
            "response": gemini(candidate(text)),
        },
        lambda key: {"key": key, "status": "Bad request", "processed_time": "", "request": {}},
    ),
}


@pytest.mark.parametrize(("format", "answer", "failure"), BATCHES.values(), ids=BATCHES)
def test_batches(read, write, format, answer, failure):
    lines = [failure("r-9"), answer("r-10", "c"), failure("r-8"), answer("r-8", "a")]
    for text in json_lines(*lines), json.dumps(lines):
        assert format_of(write, text) == format
        assert pick(read(text, "x\ny\nz\n"), "key", "text") == [("r-8", "a"), ("r-9", ""), ("r-10", "c")]
    named = json_lines(failure("pear"), answer("fig", "b"), answer("pear", "a"))
    assert pick(read(named), "key", "text") == [("pear", "a"), ("fig", "b")]
    with pytest.raises(InputError, match=f"--format {format.removesuffix('-batch')} "):
        read(named, "x\ny\n")


INLINED = [{"response": gemini(candidate("a")), "metadata": {"key": "pear"}}, {"error": {"code": 3}}]
JOBS = [
    snake_case({"dest": {"inlinedResponses": INLINED}}),
    {"done": True, "response": {"inlinedResponses": {"inlinedResponses": INLINED}}},
    {"metadata": {"output": {"inlinedResponses": {"inlinedResponses": INLINED}}}},
]


@pytest.mark.parametrize("job", JOBS)
def test_a_gemini_job_with_its_results_inline(read, job):
    assert pick(read(json.dumps(job, indent=1), "x\ny\n"), "key", "text") == [("pear", "a"), (None, "")]


CHUNK = {"object": "chat.completion.chunk", "choices": [{"delta": {"content": "a"}}]}
VERTEX = {"status": "", "processed_time": "", "response": gemini(candidate("a"))}


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        ('{"choices": 3}\n', None, "line 1: a field has the wrong type"),
        ('{\n"choices": [\n', None, "line 2: this is not JSON"),
        (json_lines(result("pear", "a"), result("apple", "b")), "x\ny\n", "--format openai"),
        (json_lines(result("1", "a"), result("3", "b")), "x\ny\nz\n", "error file"),
        (json_lines(result("1", "a"), result("1", "b")), None, "line 2: line 1 answers the same"),
        (json_lines(VERTEX, VERTEX), "x\ny\n", "--format gemini"),
        (
            json_lines({"custom_id": "1", "url": "/v1/responses", "body": {}}),
            None,
            "line 1: this is a request",
        ),
        (json_lines(CHUNK), None, "line 1: .*streamed"),
        (f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n", None, "line 1: .*streamed"),
        (json_lines({"choices": [{"text": "a", "finish_reason": None}]}), None, "line 1: .*streamed"),
        (json_lines({"type": "response.created", "response": response()}), None, "line 1: .*streamed"),
        (json_lines({"type": "message_start", "message": claude()}), None, "line 1: .*streamed"),
        (json.dumps([gemini(candidate("a", reason=None)), gemini(candidate("b"))]), None, "streamed"),
        (json_lines(ollama("a"), ollama("b", done=False)), None, "line 2: .*no last chunk"),
        (json_lines({"message": "Quota exceeded"}, deepl("a", "b")), None, "line 1 failed.*Repeat"),
        (json_lines(google("a", "b"), {"error": {"code": 429}}), None, "line 2 failed.*Repeat"),
        (json_lines(deepl("a", "b") | {"source": "x"}), None, "line 1: `source` must have one text for each"),
        (json_lines(deepl("a", "b") | {"references": ["x"]}), None, "line 1: .*`references` as files"),
        (json_lines(claude("a"), {"a": 1}), None, "line 2: this is no response"),
        (f"```json\n{json_lines(claude('a'))}```\n", None, "line 1: .*Markdown fence"),
        ("Run 3\n" + json_lines(claude("a"), claude("b")), None, "line 1: this is not a record"),
        (f"{chat(said('a'))}\n", None, "line 1: .*json.dumps"),
    ],
)
def test_bad_input(read, text, source, message):
    with pytest.raises(InputError, match=message) as error:
        read(text, source)
    assert "--format plain" not in str(error.value)


@pytest.mark.parametrize(
    "value",
    [
        {"generated_text": "a"},
        [{"translation_text": "a"}],
        ["a", "b"],
        [[["a", "x", None]]],
        {"candidates": ["a"]},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_unknown_json_is_told_what_is_read(write, value, indent):
    with pytest.raises(InputError, match=r"line \d: .*hypotheses.*OpenAI.*Google Translate") as error:
        rows_of(write, json.dumps(value, indent=indent))
    assert "--format plain" not in str(error.value)


def test_text_that_starts_like_json(write):
    with pytest.raises(InputError, match="--format plain"):
        rows_of(write, '{"Hello", he said}\n')
    for text in '["Hello", he said]\n', "[1]\n", "data: none\n":
        assert format_of(write, text) == "plain"


def with_one_value_replaced(value):
    """Copies of some JSON, each with a wrong value in one place."""
    yield from (None, 7, "x", [], [7], {})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for wrong in with_one_value_replaced(value[key]):
                copy = deepcopy(value)
                copy[key] = wrong
                yield copy


@pytest.mark.parametrize("format", ["openai", "openai-batch"])
def test_no_wrong_value_gives_a_traceback(write, format):
    for body in *(body for body, _, _ in LAYOUTS.values()), result("1", "a"), JOBS[0]:
        for wrong in with_one_value_replaced(body):
            with suppress(InputError):
                list(read_batches(Files(write("wrong", json_lines(wrong)), format=format), Tokenizer()))
