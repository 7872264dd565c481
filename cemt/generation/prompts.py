"""How each kind of model is asked for a translation, and how it ends one."""

import re
from collections.abc import Sequence
from typing import Any

from cemt.errors import InputError
from cemt.generation.settings import Settings

Ids = list[int]


class Prompter:
    """Turns sources and translations into the token ids that a model expects.

    Attributes:
        start: what an encoder-decoder's output starts with, such as a language code.
        ends: the ids that end a translation. The first is the usual one.
        max_length: the longest sequence that the model takes.
    """

    def __init__(self, model: Any, tokenizer: Any, settings: Settings) -> None:
        self.tokenizer, self.settings = tokenizer, settings
        self.causal = not model.config.is_encoder_decoder
        self.chat = self.causal and bool(tokenizer.chat_template)
        self.template = settings.prompt or self._template(model.config.model_type)
        for name in "source_language", "target_language":
            if f"{{{name}}}" in self.template and not getattr(settings, name):
                raise InputError(
                    f"The prompt {self.template!r} needs --{name.replace('_', '-')}, such as French. "
                    "Give it, or another --prompt; '{source}' is the sentence alone."
                )
        self.start = [] if self.causal else self._start(model)
        self.ends = self._ends(model.generation_config.eos_token_id)
        config = model.config.get_text_config(decoder=True) if self.causal else model.config
        self.max_length = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length

    def inputs(self, sources: Sequence[str]) -> list[Ids]:
        """Return the token ids of the prompt for each source."""
        return self.tokenizer(list(map(self._prompt, sources)), add_special_tokens=not self.chat).input_ids

    def target(self, source: str, text: str) -> Ids:
        """Return the token ids with which the model would write this translation, and an end token."""
        if not self.causal:
            return [*self.tokenizer(text_target=text, add_special_tokens=False).input_ids, self.ends[0]]
        prompt = self._prompt(source)
        gap = " " if text and not self.chat and not prompt[-1:].isspace() else ""
        prompt_ids, joined_ids, text_ids = self.encode([prompt, prompt + gap + text, text])
        return [
            *(joined_ids[len(prompt_ids) :] if joined_ids[: len(prompt_ids)] == prompt_ids else text_ids),
            self.ends[0],
        ]

    def encode(self, texts: Sequence[str]) -> list[Ids]:
        """Return the token ids of each text, without special tokens."""
        return self.tokenizer(list(texts), add_special_tokens=False).input_ids

    def banned_ids(self, vocabulary_size: int) -> Ids:
        """Return the ids that are neither text nor an end: special tokens, and unused output rows."""
        added = self.tokenizer.added_tokens_decoder
        ids = {*self.tokenizer.all_special_ids, *(id for id, token in added.items() if token.special)}
        if not getattr(self.tokenizer, "separate_vocabs", False):
            ids.update(range(max(self.tokenizer.get_vocab().values()) + 1, vocabulary_size))
        return sorted(ids - set(self.ends))

    def _prompt(self, source: str, *replies: str) -> str:
        """Fill in the template, and for a chat model wrap it as a conversation with any `replies`."""
        values = vars(self.settings) | {"source": source.strip()}
        text = re.sub(r"\{(source|(?:source|target)_language)\}", lambda name: values[name[1]], self.template)
        if not self.chat:
            return text
        turns = [{"role": "user", "content": text}, *({"role": "assistant", "content": r} for r in replies)]
        return self.tokenizer.apply_chat_template(
            turns, tokenize=False, add_generation_prompt=not replies, enable_thinking=False
        )

    def _template(self, model_type: str) -> str:
        """Return the default prompt for this kind of model."""
        named = "{source_language} " if self.settings.source_language else ""
        if self.chat:
            return (
                f"Translate this {named}text into {{target_language}}. "
                "Reply with the translation alone.\n\n{source}"
            )
        if self.causal:
            return "{source_language}: {source}\n{target_language}:"
        if len(codes := getattr(self.tokenizer, "supported_language_codes", ())) > 1:  # Marian's
            _check_code(self.settings.target_language, [code.strip("<>") for code in codes], "target")
            return ">>{target_language}<< {source}"
        if model_type in ("marian", "fsmt") or hasattr(self.tokenizer, "src_lang"):
            return "{source}"
        return "translate {source_language} to {target_language}: {source}"

    def _start(self, model: Any) -> Ids:
        """Return the ids that the decoder starts with, and set the tokenizer's languages if it has any."""
        tokenizer, config = self.tokenizer, model.generation_config
        first = (
            config.bos_token_id if config.decoder_start_token_id is None else config.decoder_start_token_id
        )
        if not hasattr(tokenizer, "set_src_lang_special_tokens"):
            return [id for id in (first, config.forced_bos_token_id) if id is not None]
        codes = getattr(tokenizer, "lang_code_to_id", None) or {
            token.content: id for id, token in tokenizer.added_tokens_decoder.items() if "_" in token.content
        }
        tokenizer.src_lang = _check_code(self.settings.source_language, list(codes), "source")
        tokenizer.tgt_lang = _check_code(self.settings.target_language, list(codes), "target")
        code = codes[self.settings.target_language]
        # The first mBART puts its codes after the source, and starts its output with one.
        return [code] if model.config.model_type == "mbart" and not tokenizer.prefix_tokens else [first, code]

    def _ends(self, eos_ids: int | Ids | None) -> Ids:
        """Return the ids that end a translation, the usual one first."""
        ends = [self.tokenizer.eos_token_id, *(eos_ids if isinstance(eos_ids, list) else [eos_ids])]
        if self.chat:
            [closing] = self.encode([self._prompt("a", "reply").rpartition("reply")[2]])
            ends = [*(id for id in closing if id in ends), *ends]
        elif self.causal:  # It would go on to the next line.
            breaks = [id for ids in self.encode(["\n", "\n\n"]) for id in ids]
            ends = [*(id for id in breaks if "\n" in self.tokenizer.decode([id])), *ends]
        if not (ends := [id for id in dict.fromkeys(ends) if id is not None]):
            raise InputError("The model has no token that ends a text. Give another model.")
        return ends


def _check_code(code: str | None, codes: list[str], side: str) -> str:
    if code is None or code not in codes:
        wrong = f", not {code!r}" if code else ""
        raise InputError(
            f"--{side}-language must be one of the model's codes{wrong}: {', '.join(sorted(codes))}."
        )
    return code
