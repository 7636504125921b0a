"""The default embedder: a mean-pooled transformer in ONNX, run on the CPU."""

import json
import os
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from daicho.errors import Unavailable
from daicho.models.embedders.embedder import languages_of, unit_rows

_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 256
_MAX_THREADS = 8
_GIVE_WAY = 0.04  # seconds


class OnnxEmbedder:
    """Runs each text alone, on one thread, and many texts side by side.

    An int8 model scales its activations over the whole batch, so batching would make a vector depend on its
    batch mates. Running alone also wastes nothing on padding, and leaves no shared pool for a query to queue in.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        model, tokenizer = _find(name, _MODEL_FILES), _find(name, ("tokenizer.json",))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._tokenizer = _load_tokenizer(tokenizer)
            self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise bare exceptions
            raise Unavailable(f"The files of the embedder {name} cannot be read ({type(error).__name__}).") from error
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]
        self._threads = min(_cores(), _MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, thread_name_prefix="embed")
        self._spared_until = 0.0
        self.languages = languages_of(self._tokenizer.get_vocab_size())
        self.dimensions = len(self._run(""))

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        matrix = np.empty((len(texts), self.dimensions), np.float32)
        waiting = deque(sorted(range(len(texts)), key=lambda row: len(texts[row])))  # popped longest first

        def work(spare: bool) -> None:
            while waiting:
                if spare and time.monotonic() < self._spared_until:
                    time.sleep(_GIVE_WAY / 10)
                    continue
                with suppress(IndexError):  # another thread took the last
                    row = waiting.pop()
                    matrix[row] = self._run(texts[row])

        others = [self._pool.submit(work, number == 1) for number in range(1, min(self._threads, len(texts)))]
        try:
            work(spare=False)
        finally:
            waiting.clear()
        for other in others:
            other.result()
        return unit_rows(matrix)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        self.give_way()
        return unit_rows(self._run(text))

    def give_way(self) -> None:
        self._spared_until = time.monotonic() + _GIVE_WAY

    def _run(self, text: str) -> NDArray[np.float32]:
        try:
            ids = np.array([self._tokenizer.encode(text[: _MAX_TOKENS * 16]).ids], dtype=np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = self._session.run(self._outputs, {name: given[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise Unavailable(f"The embedder {self.name} failed ({type(error).__name__}).") from error
        return np.asarray(states.sum(axis=0) if states.ndim == 2 else states)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _load_tokenizer(path: Path) -> Any:
    description = json.loads(path.read_text(encoding="utf-8"))
    description["padding"] = None
    description["truncation"] = {
        "max_length": _MAX_TOKENS,
        "strategy": "LongestFirst",
        "direction": "Right",
        "stride": 0,
    }
    tokenizer = Tokenizer.from_str(json.dumps(description))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # a step that tokenizers 1.0 added


def _find(name: str, files: Sequence[str]) -> Path:
    """The first of the files that the folder, the hub's cache or the hub holds."""
    folder = Path(name).expanduser()
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        for file in files:
            if (folder / file).is_file():
                return folder / file
        raise Unavailable(f"The embedder's folder {name} holds no {files[-1]}.")

    import huggingface_hub

    for cached_only in (True, False):
        for file in files[:2]:
            try:
                return Path(huggingface_hub.hf_hub_download(name, file, local_files_only=cached_only))
            except Exception as error:  # the hub's client lets its HTTP library's errors through
                reason = type(error).__name__
    raise Unavailable(
        f"The embedder {name} cannot be downloaded ({reason}): set DAICHO_EMBEDDER to a model, a folder or 'none'."
    )
