from prices import calc


def total(nets: list[int]) -> int:
    return sum(map(calc, nets))
