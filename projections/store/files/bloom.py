"""Says without a query that a shard has never seen a command or an id, which is the usual answer for a write."""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

_PROBES = range(4)
_BITS_PER_KEY = 32  # about one new key in 5,000 is taken for an old one
_FEWEST_KEYS = 1024


def key_hash(subject: str, name: str) -> int:
    return xxh3_64_intdigest(f"{subject}/{name}".encode())


class BloomFilter:
    """When a layer is full, one of twice its size is added. One thread may add while others ask."""

    def __init__(self, hashes: NDArray[np.uint64]) -> None:
        self._layers: list[bytearray] = []
        self._room = 0
        self._add_layer(max(_FEWEST_KEYS, 2 * len(hashes)))
        bits = np.frombuffer(self._layers[0], np.uint8)
        for probe in _PROBES:
            places = ((hashes >> 32) + probe * (hashes & 0xFFFFFFFF)) % (8 * len(bits))
            np.bitwise_or.at(bits, places >> 3, (1 << (places & 7)).astype(np.uint8))
        self._room -= len(hashes)

    def add(self, key: int) -> None:
        if not self._room:
            self._add_layer(16 * len(self._layers[-1]) // _BITS_PER_KEY)
        self._room -= 1
        bits, start, step = self._layers[-1], key >> 32, key & 0xFFFFFFFF
        for probe in _PROBES:
            place = (start + probe * step) % (8 * len(bits))
            bits[place >> 3] |= 1 << (place & 7)

    def __contains__(self, key: int) -> bool:
        start, step = key >> 32, key & 0xFFFFFFFF
        for bits in self._layers:
            for probe in _PROBES:
                place = (start + probe * step) % (8 * len(bits))
                if not bits[place >> 3] >> (place & 7) & 1:
                    break
            else:
                return True
        return False

    def _add_layer(self, keys: int) -> None:
        self._layers = [*self._layers, bytearray(keys * _BITS_PER_KEY // 8)]
        self._room = keys
