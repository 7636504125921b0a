"""The conversion of safetensors, on a tiny BERT with random weights."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from daicho.errors import Unavailable
from daicho.models.embedders.loading import load_embedder
from daicho.models.onnx.preparation import prepare
from daicho.models.progress import ignore
from daicho.settings.recall import RecallSettings


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "daicho"


@pytest.fixture
def folder(tmp_path, embedder, cache):
    shapes = {"embeddings.LayerNorm": (32,), "embeddings.word_embeddings": (30_522, 32)}
    shapes |= {"embeddings.position_embeddings": (64, 32), "embeddings.token_type_embeddings": (2, 32)}
    for name in ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"):
        shapes[f"encoder.layer.0.{name}"] = (32, 32)
    shapes |= {"encoder.layer.0.intermediate.dense": (48, 32), "encoder.layer.0.output.dense": (32, 48)}
    shapes |= {"encoder.layer.0.attention.output.LayerNorm": (32,), "encoder.layer.0.output.LayerNorm": (32,)}
    random, folder = np.random.default_rng(0), tmp_path / "tiny"
    folder.mkdir()
    weights = {f"{name}.weight": random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, "hidden_act": "gelu"}
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 64, "layer_norm_eps": 1e-12}))
    shutil.copy(prepare(embedder.name, ignore).tokenizer, folder / "tokenizer.json")
    return folder


def test_two_loads_at_once_convert_once_and_a_later_one_not_at_all(folder):
    settings, seen = RecallSettings(embedder=str(folder)), []
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: load_embedder(settings, seen.append), range(2))
    later = load_embedder(settings, seen.append)
    assert [(step.done, step.total) for step in seen if step.step == "preparing"] == [(0, 1), (1, 1)]
    text = "A text that is longer than the model can read. " * 20
    assert np.array_equal(first.embed_query(text), second.embed_query(text))
    assert later.dimensions == 32


def test_an_interrupted_conversion_leaves_nothing_that_the_next_one_trusts(folder, cache):
    def interrupt(progress):
        if progress.done:
            shutil.copytree(partial := next(cache.glob("*.partial-*")), f"{partial}-as-a-crash-leaves-it")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare(str(folder), interrupt)
    assert load_embedder(RecallSettings(embedder=str(folder))).dimensions == 32
    assert not list(cache.glob("*.partial-*"))


def test_broken_weights_or_an_unknown_architecture_are_named(folder):
    save_file({"other": np.zeros(1, np.float32)}, folder / "model.safetensors")
    with pytest.raises(Unavailable, match="weights lack embeddings"):
        prepare(str(folder), ignore)
    (folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(Unavailable, match="of a kind that runs without torch"):
        prepare(str(folder), ignore)
