def word_count(text: str) -> int:
    """How many words the text has. Any white space separates words."""
    raise NotImplementedError


def longest_word(text: str) -> str:
    """The longest word; of equals the first; "" if there is none."""
    raise NotImplementedError


def is_palindrome(text: str) -> bool:
    """Whether its letters and digits read the same backwards, ignoring case."""
    raise NotImplementedError


def truncate(text: str, limit: int) -> str:
    """The text if it has at most limit characters; else its first limit - 3 characters and "..."."""
    raise NotImplementedError


def vowel_count(text: str) -> int:
    """How many of a, e, i, o and u it has, in either case."""
    raise NotImplementedError
