"""Dividing inputs into batches that waste little on padding."""

from collections.abc import Iterator, Sequence


def group_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Every index once, shortest inputs first, in groups of at most `budget` padded tokens or of one input."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[index] > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group
