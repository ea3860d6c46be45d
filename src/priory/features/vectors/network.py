"""A sentence encoder's folder, as sentence-transformers lays it out, run on onnxruntime."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from priory.errors import InputError
from priory.features.vectors.hub import TOKENIZER, library, network_in
from priory.kernels.arrays import Singles

_MOST_TOKENS = 512  # where a model names no limit, or one that would take minutes a text
_CHARACTERS_A_TOKEN = 16  # generously; the rest of a long text is not even tokenized
_POOLED = "sentence_embedding"  # the output of a network that does its own pooling

# By the names in a model's settings, older and newer. Each takes (tokens, dimensions).
_POOLINGS: dict[tuple[str, str], Callable[[Singles], Any]] = {
    ("cls_token", "cls"): lambda tokens: tokens[0],
    ("max_tokens", "max"): lambda tokens: tokens.max(axis=0),
    ("mean_tokens", "mean"): lambda tokens: tokens.mean(axis=0),
    ("mean_sqrt_len_tokens",) * 2: lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    ("weightedmean_tokens", "weightedmean"): lambda tokens: np.average(
        tokens, axis=0, weights=np.arange(1, len(tokens) + 1)
    ),
    ("lasttoken",) * 2: lambda tokens: tokens[-1],
}


class Network:
    """Gives two poolings of a text: the model's own, and its first word less the mean.

    The first word has attended to all the others, and tells what kind of sentence this is, which
    the mean washes out. A network that gives no token vectors has only its own pooling.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, file = folder, network_in(folder)
        if file is None or not (folder / TOKENIZER).is_file():
            lacking = "ONNX file" if file is None else TOKENIZER
            raise InputError(f"the folder {folder} has no {lacking}, which an encoder needs")
        self.file, self.tokens = file, self._settings(TOKENIZER)
        pooling, usage = map(
            self._settings, ("1_Pooling/config.json", "config_sentence_transformers.json")
        )
        named = np.ravel(pooling.get("pooling_mode", [])).tolist()
        self.modes = [
            mode for mode in _POOLINGS if pooling.get(f"pooling_mode_{mode[0]}") or mode[1] in named
        ] or [("mean_tokens", "mean")]
        self.prompt = (usage.get("prompts") or {}).get(usage.get("default_prompt_name"), "")
        self.most_tokens = min(
            self._settings("sentence_bert_config.json").get("max_seq_length")
            or (self.tokens.get("truncation") or {}).get("max_length")
            or self._settings("tokenizer_config.json").get("model_max_length", _MOST_TOKENS),
            _MOST_TOKENS,
        )

    def _settings(self, name: str) -> dict[str, Any]:
        if not (file := self.folder / name).is_file():
            return {}
        try:
            return dict(json.loads(file.read_bytes()))
        except (TypeError, ValueError) as error:
            raise InputError(f"the encoder's file {file} is damaged: {error}") from None

    @cached_property
    def digest(self) -> str:
        """Of all that decides the vectors."""
        digest = hashlib.sha256(repr((self.modes, self.prompt, self.most_tokens)).encode())
        weights = sorted(self.file.parent.glob(self.file.name + "*"))
        for path in [*weights, self.folder / TOKENIZER]:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def start(self) -> None:
        """Hand the files to the libraries. Check the digest first."""
        runtime, tokenizers = library("onnxruntime"), library("tokenizers")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # texts run side by side, which scales better
        options.log_severity_level = 4  # errors are raised, and need no printing
        cut = {"direction": "Right", "strategy": "LongestFirst", "stride": 0}
        limits = {"padding": None, "truncation": cut | {"max_length": self.most_tokens}}
        try:
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(self.tokens | limits))
            # Since its release 1.0, the library encodes through a compiled copy.
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
            self._session = runtime.InferenceSession(self.file, options, ["CPUExecutionProvider"])
            self._inputs = {
                each.name: np.int32 if "int32" in each.type else np.int64
                for each in self._session.get_inputs()
            }
            self._names = [each.name for each in self._session.get_outputs()]
            self(["a trial"])
        # Both libraries raise plain exceptions.
        except Exception as error:
            raise InputError(f"{self.file} cannot run as a sentence encoder: {error}") from error
        self.tokens = {}

    def __call__(self, texts: Sequence[str]) -> Singles:
        """(texts, poolings, dimensions).

        Each text runs alone. An 8-bit network scales its numbers by the largest in the batch, so a
        text's vector would depend on its company; and without padding this is no slower.
        """
        return np.array([self._poolings(text) for text in texts], np.float32)

    def _poolings(self, text: str) -> list[Singles]:
        text = self.prompt + text[: _CHARACTERS_A_TOKEN * self.most_tokens]
        ids = np.array([self._tokenizer.encode(text).ids or [0]])
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        inputs = {name: known[name].astype(dtype) for name, dtype in self._inputs.items()}
        outputs = self._session.run(None, inputs)
        tokens = next((output[0] for output in outputs if output.ndim == 3), None)
        if _POOLED in self._names:
            own = outputs[self._names.index(_POOLED)][0]
        elif tokens is None:
            own = outputs[0][0]
        else:
            own = np.concatenate([_POOLINGS[mode](tokens) for mode in self.modes])
        if tokens is None or tokens.shape[1] != len(own):
            return [own]
        return [own, tokens[min(1, len(tokens) - 1)] - tokens.mean(axis=0)]
