"""Translate cemt/example/sentences.tsv into the bundled 10-best lists, cemt/example/nbest.jsonl.gz."""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

EXAMPLE = Path(__file__).resolve().parent.parent / "cemt" / "example"
MODEL = "google/flan-t5-base"
PROMPT = "translate French to English: {}"
BEAMS = 10
BATCH = 8


def translate(model: Any, tokenizer: Any, sources: list[str]) -> list[list[dict[str, Any]]]:
    """Return the hypotheses of each source, best first."""
    inputs = tokenizer([PROMPT.format(source) for source in sources], padding=True, return_tensors="pt")
    output = model.generate(
        **inputs,
        num_beams=BEAMS,
        num_return_sequences=BEAMS,
        length_penalty=0.0,  # a score is then the sum of the pieces' log-probabilities
        max_new_tokens=max(map(len, tokenizer(sources).input_ids)) + 10,
        suppress_tokens=[i for i in tokenizer.all_special_ids if i != tokenizer.eos_token_id],
        output_scores=True,
        return_dict_in_generate=True,
    )
    logprobs = model.compute_transition_scores(output.sequences, output.scores, output.beam_indices)
    lists: list[list[dict[str, Any]]] = [[] for _ in sources]
    for row, ids in enumerate(output.sequences[:, 1:].tolist()):
        if tokenizer.eos_token_id not in ids:
            continue  # cut off by max_new_tokens
        tokens = tokenizer.convert_ids_to_tokens(ids[: ids.index(tokenizer.eos_token_id) + 1])
        lists[row // BEAMS].append(
            {
                "text": "".join(tokens[:-1]).replace("▁", " ").strip(),
                "score": round(output.sequences_scores[row].item(), 4),
                "tokens": tokens,
                "token_logprobs": [round(value, 4) for value in logprobs[row, : len(tokens)].tolist()],
            }
        )
    return lists


@torch.inference_mode()
def main() -> None:
    lines = (EXAMPLE / "sentences.tsv").read_text(encoding="utf-8").splitlines()
    references = dict(line.split("\t") for line in lines)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)

    by_length = sorted(references, key=lambda source: len(tokenizer(source).input_ids))
    nbest: dict[str, list[dict[str, Any]]] = {}
    for start in range(0, len(by_length), BATCH):
        batch = by_length[start : start + BATCH]
        nbest.update(zip(batch, translate(model, tokenizer, batch), strict=True))
        print(f"{len(nbest)}/{len(references)}", file=sys.stderr)

    with gzip.GzipFile(EXAMPLE / "nbest.jsonl.gz", "wb", mtime=0) as file:
        for source, reference in references.items():
            record = {"source": source, "hypotheses": nbest[source], "references": [reference]}
            file.write((json.dumps(record, ensure_ascii=False) + "\n").encode())


if __name__ == "__main__":
    main()
