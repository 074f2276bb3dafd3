def read_numbers(path: str) -> list[float]:
    with open(path) as lines:
        return [float(line) for line in lines if line.strip()]
