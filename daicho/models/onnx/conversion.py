"""The program that converts a model's safetensors to an ONNX graph. It prints the number of each finished layer."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from daicho.models.onnx.architectures import Bert, ModernBert
from daicho.models.onnx.graph import Floats


def convert(recipe: dict[str, Any], folder: Path) -> None:
    """Writes the graph, its weights, the tokenizer and `input.json` into the folder."""
    config = recipe["config"]
    with safe_open(recipe["weights"], framework="numpy") as file:
        published = file.keys()
        names = {name.removeprefix("bert.").removeprefix("roberta.").removeprefix("model."): name for name in published}

        def weights(name: str) -> Floats | None:
            return np.asarray(file.get_tensor(names[name]), np.float32) if name in names else None

        architecture = ModernBert if config["model_type"] == "modernbert" else Bert
        encoder = architecture(config, weights, recipe["input"]["max_tokens"], recipe["output"])
        output = encoder.build(lambda layer: print(layer, flush=True))
    encoder.graph.save(folder / "model.onnx", output)
    shutil.copyfile(recipe["tokenizer"], folder / "tokenizer.json")
    (folder / "input.json").write_text(json.dumps(recipe["input"]))
    for path in folder.iterdir():  # or a power cut could leave a finished folder of empty files
        with path.open("rb+") as written:
            os.fsync(written.fileno())


if __name__ == "__main__":
    convert(json.loads(sys.argv[1]), Path(sys.argv[2]))
