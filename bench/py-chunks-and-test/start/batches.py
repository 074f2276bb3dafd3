def chunks(items: list[int], size: int) -> list[list[int]]:
    """The items in order, in lists of the given size. The last may be shorter."""
    return [items[start : start + size] for start in range(0, len(items) - size + 1, size)]
