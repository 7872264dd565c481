"""How each kind of model is asked for a translation, and how it ends one."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from cemt.errors import InputError
from cemt.generation.settings import Settings
from cemt.ops.devices import first_sentence

Ids = list[int]

_LINE_BREAK = re.compile("[\r\nčĊ]|<0x0A>")  # in a token: as it is, in byte-level BPE, and as a byte
_LANGUAGE_FIELD = re.compile(r"""["'.]target_lang_code\b""")  # of a message, in TranslateGemma's template


class Prompter:
    """Turns sources and translations into the token ids that a model expects.

    Attributes:
        start: what an encoder-decoder's output starts with, such as a language code.
        ends: the ids that end a translation. The first is the usual one.
        line_ends: for a model that would write on past the line, all ids with a line break, which end it too.
            Each has the piece of text that comes before the break, such as the stop of Llama 3's `.\\n`.
        max_length: the longest sequence that the model takes.
    """

    def __init__(self, model: Any, tokenizer: Any, settings: Settings) -> None:
        self.tokenizer, self.settings = tokenizer, settings
        self.causal = not model.config.is_encoder_decoder
        self.chat = self.causal and bool(tokenizer.chat_template)
        self.takes_codes = self.chat and bool(_LANGUAGE_FIELD.search(str(tokenizer.chat_template)))
        self.template = settings.prompt or self._template(model.config.model_type)
        for name in "source_language", "target_language":
            if self.takes_codes and not getattr(settings, name):
                raise InputError(f"This model needs --{name.replace('_', '-')} as a code, such as fr.")
            if f"{{{name}}}" in self.template and not getattr(settings, name):
                raise InputError(
                    f"The prompt {self.template!r} needs --{name.replace('_', '-')}, such as French. "
                    "Give it, or another --prompt; '{source}' is the sentence alone."
                )
        self.start = [] if self.causal else self._start(model)
        self.line_ends = self._line_ends() if self.causal and not self.chat else {}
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
        line = f"{text}\n" if self.line_ends else text  # The break may share a token with the text's end.
        prompt_ids, joined_ids, line_ids = self.encode([prompt, prompt + gap + line, line])
        ids = joined_ids[len(prompt_ids) :] if joined_ids[: len(prompt_ids)] == prompt_ids else line_ids
        return ids if ids and ids[-1] in self.line_ends else [*ids, self.ends[0]]

    def is_end(self, id: int) -> bool:
        """Return whether this token ends a translation."""
        return id in self.ends or id in self.line_ends

    def encode(self, texts: Sequence[str]) -> list[Ids]:
        """Return the token ids of each text, without special tokens."""
        return self.tokenizer(list(texts), add_special_tokens=False).input_ids

    def banned_ids(self, vocabulary_size: int) -> Ids:
        """Return the ids that are neither text nor an end: special tokens, and unused output rows."""
        added = self.tokenizer.added_tokens_decoder
        ids = {*self.tokenizer.all_special_ids, *(id for id, token in added.items() if token.special)}
        if not getattr(self.tokenizer, "separate_vocabs", False):
            ids.update(range(max(self.tokenizer.get_vocab().values()) + 1, vocabulary_size))
        # A tokenizer may have ids that the model lacks, as Gemma 3's has one for images.
        return sorted(id for id in ids if id < vocabulary_size and not self.is_end(id))

    def _prompt(self, source: str, *replies: str) -> str:
        """Fill in the template, and for a chat model wrap it as a conversation with any `replies`."""
        values = vars(self.settings) | {"source": source.strip()}
        text = re.sub(r"\{(source|(?:source|target)_language)\}", lambda name: values[name[1]], self.template)
        if not self.chat:
            return text
        codes = {
            "source_lang_code": self.settings.source_language,
            "target_lang_code": self.settings.target_language,
        }
        content = [{"type": "text", "text": text, **codes}] if self.takes_codes else text
        turns = [
            {"role": "user", "content": content},
            *({"role": "assistant", "content": r} for r in replies),
        ]
        try:
            return self.tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=not replies, enable_thinking=False
            )
        except TemplateError as error:
            remedy = (
                "Give the languages as its codes, such as fr" if self.takes_codes else "Give another model"
            )
            raise InputError(f"The model's chat template fails: {first_sentence(error)}. {remedy}.") from None

    def _template(self, model_type: str) -> str:
        """Return the default prompt for this kind of model."""
        named = "{source_language} " if self.settings.source_language else ""
        if self.takes_codes:  # Its chat template has the request.
            return "{source}"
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
        tags = [token[2:-1] for token in self.tokenizer.get_vocab() if token[:2] == "<2" and token[-1] == ">"]
        if len(tags) > 1:  # MADLAD-400's
            _check_code(self.settings.target_language, tags, "target")
            return "<2{target_language}> {source}"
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

    def _line_ends(self) -> dict[int, str]:
        """Return the ids that hold a line break, each with its piece before the break, if that is text."""
        ends = {}
        for token, id in self.tokenizer.get_vocab().items():
            if match := _LINE_BREAK.search(token):
                before, line_break, _ = self.tokenizer.decode([id]).partition("\n")
                if line_break:
                    ends[id] = token[: match.start()] if before.strip() else ""
        return ends

    def _ends(self, eos_ids: int | Ids | None) -> Ids:
        """Return the ids that end a translation, the usual one first."""
        ends = [self.tokenizer.eos_token_id, *(eos_ids if isinstance(eos_ids, list) else [eos_ids])]
        if self.chat:
            [closing] = self.encode([self._prompt("a", "reply").rpartition("reply")[2]])
            ends = [*(id for id in closing if id in ends), *ends]
        elif self.causal:
            ends = [*(id for id in self.encode(["\n"])[0] if id in self.line_ends), *ends]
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
