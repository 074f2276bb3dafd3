import prices


def label(net: int) -> str:
    return f"{prices.calc(net) / 100:.2f}"
