import prices


def label(net: int) -> str:
    return f"{prices.with_tax(net) / 100:.2f}"
