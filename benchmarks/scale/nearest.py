"""How much of the exact top ten the quantised search finds, on a real model's vectors of real sentences."""

import argparse
import random
import time
from pathlib import Path

import numpy as np

from benchmarks.datasets import load_beam, load_jsquad, load_locomo, load_longmemeval
from daicho.models.embedders.loading import load_embedder
from daicho.projections.search.corpus.vectors import Matrix, Vectors
from daicho.settings.recall import RecallSettings
from daicho.text.sentences import sentences

_QUESTIONS = 500
_BATCH = 512
_LENGTHS = range(20, 160)


def embedded(data: Path, embedder_name: str, count: int) -> tuple[Matrix, Matrix]:
    """The vectors of distinct sentences of the data sets, and of some of their questions."""
    loaders = {"locomo": load_locomo, "beam": load_beam, "jsquad": load_jsquad, "longmemeval": load_longmemeval}
    conversations = [conversation for name, load in loaders.items() for conversation in load(data / name)]
    said = {
        each for c in conversations for turn in c.turns for each in sentences(turn.content) if len(each) in _LENGTHS
    }
    if len(said) < count:
        raise SystemExit(f"The data sets have only {len(said):,} sentences.")
    draw, embedder = random.Random(0), load_embedder(RecallSettings(embedder=embedder_name))
    texts = draw.sample(sorted(said), count)
    asked = draw.sample([question.text for c in conversations for question in c.questions], _QUESTIONS)
    matrix = np.concatenate([embedder.embed(texts[start : start + _BATCH]) for start in range(0, count, _BATCH)])
    return matrix, np.stack([embedder.embed_query(text) for text in asked])


def search(matrix: Matrix, queries: Matrix, most_exact: int) -> tuple[list[set[int]], float, int]:
    """Each query's ten nearest rows, the mean seconds of a search, and the bytes that the vectors take."""
    vectors = Vectors(most_exact)
    for rows in np.array_split(np.arange(len(matrix)), len(matrix) // _BATCH):
        vectors.put(rows, matrix[rows], rows[-1] + 1)
    started = time.perf_counter()
    found = [set(np.argpartition(vectors.cosines(query, len(matrix))[0], -10)[-10:].tolist()) for query in queries]
    return found, (time.perf_counter() - started) / len(queries), vectors.nbytes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale.nearest", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--embedder", default=RecallSettings().embedder, help="default: %(default)s")
    parser.add_argument("--count", type=int, default=100_000, help="default: %(default)s")
    options = parser.parse_args()
    matrix, queries = embedded(options.data, options.embedder, options.count)
    results = {"Exact": search(matrix, queries, len(matrix)), "Quantised": search(matrix, queries, 0)}
    print(f"| {len(matrix):,} vectors of {options.embedder} | Exact top ten found, % | Search, ms | Memory, MB |")
    print("|---|--:|--:|--:|")
    for name, (found, seconds, size) in results.items():
        share = 10 * np.mean([len(ours & exact) for ours, exact in zip(found, results["Exact"][0], strict=True)])
        print(f"| {name} | {share:.1f} | {1000 * seconds:.1f} | {size / 1e6:.0f} |")


if __name__ == "__main__":
    main()
