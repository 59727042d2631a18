"""Running an ONNX embedding model."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from tokenizers import Tokenizer, Truncation

from notegate._base.errors import NotegateError
from notegate._engine.index.models import POOLING, PROMPTS, TOKENIZER, ModelFiles

_MOST_TOKENS = 384
_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u0900-\u109f])*")
_LETTERS_IN_A_TOKEN = 3.25  # on average, at least, in a word that the model knows
_ENGLISH = dict.fromkeys(["the", "and", "with", "that", "from", "what", "how", "which", "than", "does"], 1.0)
_ENGLISH |= dict.fromkeys(["of", "is", "are", "for", "by", "to", "in", "has", "can"], 0.5)  # other languages have them
_WIDE_CHARACTER = 2.5  # letters


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # in the background one core is enough; `index` runs several texts at once
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(str(files.network), options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(files.folder / TOKENIZER)).compile()
            # No model has a token for this character, so it shows what stands for all such.
            self._unknown = [-1, *self._tokenizer.encode("\U00013000", add_special_tokens=False, padding=None).ids][-1]
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._first_token_only = bool(_settings(files.folder / POOLING).get("pooling_mode_cls_token"))
            self._prompts = _settings(files.folder / PROMPTS).get("prompts") or {}
            self.query("trial")  # so that a model which cannot run fails here, with a hint
        except Exception as error:  # neither library's errors have a narrower base
            message = f"The embedding model cannot be run ({type(error).__name__})."
            hint = "The owner can run `notegate index --semantic`, or set `semanticModel` to another model."
            raise NotegateError("unsupported", message, hint) from None

    def query(self, text: str) -> bytes:
        return self._encode(self._prompts.get("query", "") + text)

    def passage(self, text: str) -> bytes:
        return self._encode((self._prompts.get("document") or self._prompts.get("passage", "")) + text)

    def familiarity(self, text: str) -> float:
        """The share of the text that is in words the model knows. It spells out those of other languages in bits."""
        known = total = 0.0
        words = _WORD.findall(text)[:_MOST_TOKENS]
        # Every model knows English, even if not this field's jargon.
        if sum(_ENGLISH.get(word.lower(), 0) for word in words) >= 1:
            return 1
        # An abbreviation or a code, such as DNA or mTOR, belongs to no language.
        for word in [word for word in words if word[1:] == word[1:].lower()] or words:
            ids = self._tokenizer.encode(word, add_special_tokens=False, padding=None).ids
            size = len(word) * (_WIDE_CHARACTER if word >= "\u2e80" else 1)
            is_whole = len(ids) == 1 and word < "\u2e80"
            total += size
            known += size * (self._unknown not in ids and (is_whole or size >= _LETTERS_IN_A_TOKEN * len(ids)))
        return known / total if total else 0

    def _encode(self, text: str) -> bytes:
        """A direction, one signed byte to a dimension.

        Texts go one at a time: a quantised model scales a batch as a whole, so one note would colour another's vector.
        """
        text = text.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS)).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        if vector.ndim == 2:
            vector = vector[0] if self._first_token_only else vector.mean(axis=0)
        return bytes(np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8))


def _settings(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8-sig")) if path.is_file() else {}
