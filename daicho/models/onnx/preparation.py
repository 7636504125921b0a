"""Gets a model ready to run. Published weights are converted to an ONNX graph once, and the result is cached."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from huggingface_hub import constants

from daicho.errors import Unavailable
from daicho.models.onnx.source import Source
from daicho.models.progress import OnProgress, Progress

_FORMAT = 1  # raise it when the conversion changes, so that cached graphs are built again
_ARCHITECTURES = ("bert", "modernbert", "roberta", "xlm-roberta")
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_WEIGHTS = "model.safetensors"


class Unsupported(Unavailable):
    """The model is of a kind that needs torch."""


@dataclass(frozen=True)
class Prepared:
    """The files that run a model, and how it expects its input."""

    graph: Path
    tokenizer: Path
    max_tokens: int = 512
    query_prefix: str = ""
    passage_prefix: str = ""


def prepare(name: str, on_progress: OnProgress) -> Prepared:
    """A model's files. Nothing touches the network once they are on this machine.

    Weights are preferred to a published graph, because a converted graph is smaller and pools as the model should.
    """
    source = Source(name, on_progress)
    try:
        target = _cache_folder(source)
        if target.is_dir():
            return _converted(target)
        graph = next(filter(None, map(source.at_hand, _GRAPHS)), None)
        if (source.at_hand(_WEIGHTS) or not graph) and (recipe := _recipe(source)):
            _convert_once(source, recipe, target, on_progress)
            return _converted(target)
        graph = graph or next(filter(None, map(source.find, _GRAPHS)), None)
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"{error.strerror}: {error.filename}" if isinstance(error, OSError) else type(error).__name__
        raise Unavailable(f"The model {name} cannot be prepared ({cause}).") from error
    if graph is None:
        raise Unsupported(
            f"The model {name} holds no model.onnx, nor a {_WEIGHTS} of a kind that runs without torch "
            f"({', '.join(_ARCHITECTURES)}, with mean or CLS pooling)."
        )
    return Prepared(graph, source.require("tokenizer.json"))


def _cache_folder(source: Source) -> Path:
    """A folder's weights may be replaced, so their size and time are part of the key."""
    key = source.name
    if source.folder and (weights := source.at_hand(_WEIGHTS)):
        key = f"{weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
    readable = re.sub(r"[^\w-]+", "-", Path(source.name).name)[:60]
    digest = hashlib.sha256(f"{_FORMAT} {key}".encode()).hexdigest()[:12]
    return Path(constants.HF_ASSETS_CACHE) / "daicho" / f"{readable}-{digest}"


def _converted(folder: Path) -> Prepared:
    return Prepared(folder / "model.onnx", folder / "tokenizer.json", **_json(folder / "input.json"))


def _recipe(source: Source) -> dict[str, Any] | None:
    """What the conversion needs to know, or None if this is no model that it can convert."""
    config = _json(source.find("config.json"))
    if config.get("model_type") not in _ARCHITECTURES or "relative" in config.get("position_embedding_type", ""):
        return None
    limits = [512, config["max_position_embeddings"] - 2 * ("roberta" in config["model_type"])]
    prompts: dict[str, str] = {}
    if any(kind.endswith("ForSequenceClassification") for kind in config.get("architectures", ())):
        if config["model_type"] == "modernbert":
            return None
        output = "score"
    elif modules := _json(source.find("modules.json")):
        if any(not module["type"].endswith(("Transformer", "Pooling", "Normalize")) for module in modules):
            return None
        pooling = _json(source.require("1_Pooling/config.json"))
        modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if "_mode_" in key and on]
        output = "+".join(modes).removesuffix("_tokens").removesuffix("_token") or pooling.get("pooling_mode", "")
        limits.append(_json(source.find("sentence_bert_config.json")).get("max_seq_length") or 512)
        prompts = _json(source.find("config_sentence_transformers.json")).get("prompts") or {}
    else:
        output = "mean"
    if output not in ("score", "mean", "cls") or not (weights := source.find(_WEIGHTS)):
        return None
    given = {
        "max_tokens": min(limits),
        "query_prefix": prompts.get("query", ""),
        "passage_prefix": prompts.get("document") or prompts.get("passage", ""),
    }
    tokenizer = source.require("tokenizer.json")
    return {"config": config, "weights": str(weights), "tokenizer": str(tokenizer), "output": output, "input": given}


def _convert_once(source: Source, recipe: dict[str, Any], target: Path, on_progress: OnProgress) -> None:
    """The folder appears whole or not at all, and only one process at a time works on it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{target}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_progress(Progress(source.name, "waiting"))
        lock.acquire()
    try:
        if target.is_dir():
            return
        for abandoned in target.parent.glob(f"{target.name}.partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=f"{target.name}.partial-", dir=target.parent) as scratch:
            folder = Path(scratch) / "model"
            folder.mkdir()
            _convert(source.name, recipe, folder, on_progress)
            folder.rename(target)
    finally:
        lock.release()


def _convert(name: str, recipe: dict[str, Any], folder: Path, on_progress: OnProgress) -> None:
    """The conversion holds all the weights in memory, so it has a process of its own."""
    layers = recipe["config"]["num_hidden_layers"]
    on_progress(Progress(name, "preparing", 0, layers))
    command = [sys.executable, "-P", "-m", "daicho.models.onnx.conversion", json.dumps(recipe), str(folder)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    last = "it was stopped"
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    ) as process:
        for line in map(str.strip, process.stdout or ()):
            if line.isdigit():
                on_progress(Progress(name, "preparing", int(line), layers))
            elif line:
                last = line
    if process.returncode:
        raise Unavailable(f"The model {name} cannot be prepared ({last[:200]}).")


def _json(path: Path | None) -> Any:
    return json.loads(path.read_bytes()) if path else {}
