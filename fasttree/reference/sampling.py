"""The random draws of `max_features` and `splitter="random"`.

Each node has a seed that depends only on its path from the root, so no order of growth, and no
number of threads, changes a draw.
"""

from collections.abc import Sequence

# What a node's seed is used for, as the `index` of `random_bits`.
LEFT_SEED, RIGHT_SEED, THRESHOLD_SEED, FIRST_DRAW = range(4)
_MASK = 2**64 - 1


def random_bits(seed: int, index: int) -> int:
    """Output `index` of the SplitMix64 generator."""
    bits = (seed + (index + 1) * 0x9E3779B97F4A7C15) & _MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


def random_below(bits: int, n: int) -> int:
    return (bits >> 32) * n >> 32


def draw_columns(varies: Sequence[bool], max_features: int, seed: int) -> list[int]:
    """The first columns of a shuffle that vary in the node."""
    order = list(range(len(varies)))
    for step in range(len(order)):
        other = step + random_below(random_bits(seed, FIRST_DRAW + step), len(order) - step)
        order[step], order[other] = order[other], order[step]
    return [column for column in order if varies[column]][:max_features]
