"""Runs a prepared model on texts."""

import ctypes
import os
import sys
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from daicho.errors import Unavailable
from daicho.models.onnx.preparation import Prepared

_MAX_THREADS = 8
_GIVE_WAY = 0.08  # seconds
_CHARACTERS_A_TOKEN = 16  # at most, in practice; a longer text is cut before it is tokenised


class Transformer:
    """Runs each text alone, on one thread, and many texts side by side.

    A published int8 graph scales its activations over the whole batch, so batching would make a result depend on
    its batch mates. Running alone also wastes nothing on padding, and leaves no shared pool for a query to queue in.
    """

    def __init__(self, name: str, model: Prepared, max_tokens: int) -> None:
        self._name = name
        self._max_tokens = min(max_tokens, model.max_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._threads = min(_cores(), _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="model")
        session = self._pool.submit(onnxruntime.InferenceSession, model.graph, options, ["CPUExecutionProvider"])
        try:
            self._tokenizer = _read_tokenizer(model.tokenizer, self._max_tokens)
            self._session = session.result()
        except Exception as error:  # both libraries raise bare exceptions
            raise Unavailable(
                f"The files of the model {name} in {model.graph.parent} cannot be read ({type(error).__name__})."
            ) from error
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)  # glibc would keep the 100 MB or more that reading a multilingual tokenizer took
        self.vocabulary_size: int = self._tokenizer.get_vocab_size()
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]
        self._spared_until = 0.0

    def run(self, text: str, first: str | None = None) -> NDArray[np.float32]:
        """The model's output for a text, or for the pair of `first` and the text. Tokens' states are summed."""
        longest = self._max_tokens * _CHARACTERS_A_TOKEN
        try:
            if first is None:
                encoding = self._tokenizer.encode(text[:longest])
            else:  # the one way to give a pair that every version takes
                [encoding] = self._tokenizer.encode_batch([(first[:longest], text[:longest])])
            ids, types = np.array([encoding.ids], np.int64), np.array([encoding.type_ids], np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
            states = self._session.run(self._outputs, {name: given[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise Unavailable(f"The model {self._name} failed ({type(error).__name__}).") from error
        return np.asarray(states.sum(axis=0) if states.ndim == 2 else states)

    def run_all(self, texts: Sequence[str], first: str | None = None) -> list[NDArray[np.float32]]:
        """The same for each text, on all the cores."""
        results: dict[int, NDArray[np.float32]] = {}
        waiting = deque(sorted(range(len(texts)), key=lambda row: len(texts[row])))  # popped longest first

        def work(spare: bool) -> None:
            while waiting:
                if spare and time.monotonic() < self._spared_until:
                    time.sleep(_GIVE_WAY / 10)
                    continue
                with suppress(IndexError):  # another thread took the last
                    row = waiting.pop()
                    results[row] = self.run(texts[row], first)

        others = [self._pool.submit(work, number == 1) for number in range(1, min(self._threads, len(texts)))]
        try:
            work(spare=False)
        finally:
            waiting.clear()
        for other in others:
            other.result()
        return [results[row] for row in range(len(texts))]

    def give_way(self) -> None:
        """Makes `run_all` leave a core free for a moment."""
        self._spared_until = time.monotonic() + _GIVE_WAY


def _read_tokenizer(path: Path, max_tokens: int) -> Any:
    """The `torch` extra holds tokenizers below 1.0, whose interface differs."""
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_tokens)
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
