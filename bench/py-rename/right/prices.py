def with_tax(net: int) -> int:
    """Cents with 20% tax."""
    return net * 120 // 100


def calc_tip(total: int) -> int:
    return total // 10
