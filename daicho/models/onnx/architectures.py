"""The forward pass of BERT, of RoBERTa and of ModernBERT, for one text with no padding."""

from collections.abc import Callable
from typing import Any

import numpy as np

from daicho.models.onnx.graph import Floats, Graph

_ACTIVATIONS: dict[str, tuple[str, dict[str, float]]] = {
    "gelu": ("Gelu", {}),
    "relu": ("Relu", {}),
    "silu": ("QuickGelu", {"alpha": 1.0}),
}


class Encoder:
    """Builds a model's graph. `weights` gives a tensor by its published name, or None if there is none."""

    def __init__(
        self, config: dict[str, Any], weights: Callable[[str], Floats | None], max_tokens: int, output: str
    ) -> None:
        self.graph = Graph()
        self._config, self._optional, self._max_tokens, self._output = config, weights, max_tokens, output
        self._heads = config["num_attention_heads"]
        self._length = self.graph.op("Gather", self.graph.op("Shape", "input_ids"), np.array(1))
        self._positions = self.graph.op("Range", np.array(0), self._length, np.array(1))

    def build(self, on_layer: Callable[[int], None]) -> str:
        """Adds every operator, and returns the name of the result: a text's vector, or a pair's score."""
        layers = self._config["num_hidden_layers"]
        x = self._embeddings()
        for number in range(layers):
            # Where only the first token's state is wanted, the last layer need not work out the others.
            x = self._layer(x, number, first_only=number == layers - 1 and self._output != "mean")
            on_layer(number + 1)
        pooled = self.graph.op("ReduceMean", self._finish(x), axes=[1], keepdims=0)
        return self._score(pooled) if self._output == "score" else pooled

    def _embeddings(self) -> str:
        raise NotImplementedError

    def _layer(self, x: str, number: int, first_only: bool) -> str:
        raise NotImplementedError

    def _finish(self, x: str) -> str:
        return x

    def _score(self, x: str) -> str:
        raise NotImplementedError

    def _weight(self, name: str) -> Floats:
        if (weight := self._optional(name)) is None:
            raise ValueError(f"The weights lack {name}")
        return weight

    def _linear(self, x: str, name: str, rows: slice = slice(None)) -> str:
        bias = self._optional(f"{name}.bias")
        return self.graph.linear(x, self._weight(f"{name}.weight")[rows], None if bias is None else bias[rows])

    def _norm(self, x: str, name: str) -> str:
        scale, bias = self._weight(f"{name}.weight"), self._optional(f"{name}.bias")
        epsilon = self._config.get("norm_eps") or self._config["layer_norm_eps"]
        return self.graph.op("LayerNormalization", x, scale, *(() if bias is None else (bias,)), epsilon=epsilon)

    def _activation(self, x: str, setting: str) -> str:
        operator, attributes = _ACTIVATIONS[self._config[setting]]
        return self.graph.op(operator, x, **attributes)


class Bert(Encoder):
    """BERT, and RoBERTa, which differs only in where positions start and in the names of its classifier."""

    def _embeddings(self) -> str:
        op = self.graph.op
        first = self._config["pad_token_id"] + 1 if "roberta" in self._config["model_type"] else 0
        places = op("Gather", self._weight("embeddings.position_embeddings.weight")[first:], self._positions)
        types = self._weight("embeddings.token_type_embeddings.weight")
        x = op("Add", self.graph.lookup(self._weight("embeddings.word_embeddings.weight"), "input_ids"), places)
        x = op("Add", x, op("Gather", types, "token_type_ids") if len(types) > 1 else types[0])
        return self._norm(x, "embeddings.LayerNorm")

    def _layer(self, x: str, number: int, first_only: bool) -> str:
        op, name = self.graph.op, f"encoder.layer.{number}"
        key, value = (self._linear(x, f"{name}.attention.self.{part}") for part in ("key", "value"))
        x = self.graph.first_token(x) if first_only else x
        query = self._linear(x, f"{name}.attention.self.query")
        attended = op("MultiHeadAttention", query, key, value, num_heads=self._heads)
        x = op("Add", x, self._linear(attended, f"{name}.attention.output.dense"))
        x = self._norm(x, f"{name}.attention.output.LayerNorm")
        inner = self._activation(self._linear(x, f"{name}.intermediate.dense"), "hidden_act")
        return self._norm(op("Add", x, self._linear(inner, f"{name}.output.dense")), f"{name}.output.LayerNorm")

    def _score(self, x: str) -> str:
        roberta = "roberta" in self._config["model_type"]
        dense, last = ("classifier.dense", "classifier.out_proj") if roberta else ("pooler.dense", "classifier")
        return self._linear(self.graph.op("Tanh", self._linear(x, dense)), last)


class ModernBert(Encoder):
    """Rotary positions, gated feed-forward layers, and attention within a window in most layers."""

    def _embeddings(self) -> str:
        op, config = self.graph.op, self._config
        self._rotations = {kind: self._rotation(config[f"{kind}_rope_theta"]) for kind in ("global", "local")}
        distance = op("Abs", op("Sub", op("Reshape", self._positions, np.array([1, 1, -1, 1])), self._positions))
        far = op("Greater", distance, np.array(config["local_attention"] // 2))
        self._window = op("Where", far, np.array(-1e9, np.float32), np.array(0, np.float32))
        tokens = self.graph.lookup(self._weight("embeddings.tok_embeddings.weight"), "input_ids")
        return self._norm(tokens, "embeddings.norm")

    def _layer(self, x: str, number: int, first_only: bool) -> str:
        op, name = self.graph.op, f"layers.{number}"
        attended = self._attention(self._norm(x, f"{name}.attn_norm") if number else x, number, first_only)
        x = op("Add", self.graph.first_token(x) if first_only else x, self._linear(attended, f"{name}.attn.Wo"))
        normed, inner = self._norm(x, f"{name}.mlp_norm"), self._config["intermediate_size"]
        opened = self._activation(self._linear(normed, f"{name}.mlp.Wi", slice(inner)), "hidden_activation")
        gated = op("Mul", opened, self._linear(normed, f"{name}.mlp.Wi", slice(inner, None)))
        return op("Add", x, self._linear(gated, f"{name}.mlp.Wo"))

    def _finish(self, x: str) -> str:
        return self._norm(x, "final_norm")

    def _attention(self, x: str, number: int, first_only: bool) -> str:
        op, size = self.graph.op, self._config["hidden_size"]
        local = number % self._config["global_attn_every_n_layers"] != 0
        query, key, value = (
            self._linear(given, f"layers.{number}.attn.Wqkv", slice(part * size, (part + 1) * size))
            for part, given in enumerate((self.graph.first_token(x) if first_only else x, x, x))
        )
        rotation = self._rotations["local" if local else "global"]
        query, key = (op("RotaryEmbedding", part, np.array([0]), *rotation) for part in (query, key))
        if not local:
            return op("MultiHeadAttention", query, key, value, num_heads=self._heads)
        window = op("Gather", self._window, np.array([0]), axis=2) if first_only else self._window
        return op("MultiHeadAttention", query, key, value, "", "", window, num_heads=self._heads)

    def _rotation(self, theta: float) -> tuple[str, str]:
        """The cosines and sines by which each position turns a head."""
        size = self._config["hidden_size"] // self._heads
        angles = np.outer(np.arange(self._max_tokens), theta ** (-np.arange(0, size, 2) / size))
        cosines, sines = (self.graph.constant(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin))
        return cosines, sines
