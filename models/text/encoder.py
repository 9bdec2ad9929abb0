"""A pretrained sentence model in ONNX, which gives texts of like meaning like vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from tokenizers import Tokenizer, Truncation
from xxhash import xxh3_64_hexdigest

from maywant.models.core.arrays import Array
from maywant.models.core.runtime import session

_MOST_TOKENS = 64


@dataclass(frozen=True)
class TextEncoder:
    """Its two files, as bytes. Without them it is false, and stands for no encoder."""

    model: Array
    tokenizer: Array

    def __bool__(self) -> bool:
        return len(self.model) > 0

    @cached_property
    def digest(self) -> str:
        return "".join(xxh3_64_hexdigest(it.data) for it in (self.model, self.tokenizer))

    @cached_property
    def _session(self) -> Any:
        return session(self.model.tobytes())

    @cached_property
    def _inputs(self) -> list[str]:
        return [given.name for given in self._session.get_inputs()]

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = Tokenizer.from_str(self.tokenizer.tobytes().decode())
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        return tokenizer.compile()

    def encode(self, text: str) -> Array:
        """The direction of its tokens' mean, in int8.

        Texts go one by one: in a quantised model, the rest of a batch would change the result.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0].mean(0)
        vector: Array = np.rint(mean * (127 * bool(text) / np.abs(mean).max())).astype(np.int8)
        return vector

    def knows(self, word: str) -> bool:
        """Whether it is common enough to have a token of its own."""
        tokens = self._tokenizer.encode(word, add_special_tokens=False).ids
        return len(tokens) == 1 and word in self._tokenizer.id_to_token(tokens[0])
