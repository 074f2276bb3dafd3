def word_count(text: str) -> int:
    """How many words the text has. Any white space separates words."""
    return len(text.split())


def longest_word(text: str) -> str:
    """The longest word; of equals the first; "" if there is none."""
    return max(text.split(), key=len, default="")


def is_palindrome(text: str) -> bool:
    """Whether its letters and digits read the same backwards, ignoring case."""
    kept = [c.lower() for c in text if c.isalnum()]
    return kept == kept[::-1]


def truncate(text: str, limit: int) -> str:
    """The text if it has at most limit characters; else its first limit - 3 characters and "..."."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def vowel_count(text: str) -> int:
    """How many of a, e, i, o and u it has, in either case."""
    return sum(c in "aeiou" for c in text.lower())
