def encode(text: str) -> str:
    """Each run of one character as its length and the character: "aaabcc" gives "3a1b2c"."""
    return "".join(f"{text.count(character)}{character}" for character in dict.fromkeys(text))
