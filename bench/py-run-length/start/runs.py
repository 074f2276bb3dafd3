def encode(text: str) -> str:
    """Each run of one character as its length and the character: "aaabcc" gives "3a1b2c"."""
    raise NotImplementedError
