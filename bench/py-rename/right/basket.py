from prices import with_tax


def total(nets: list[int]) -> int:
    return sum(map(with_tax, nets))
