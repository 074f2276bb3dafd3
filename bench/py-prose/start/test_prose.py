import unittest

from prose import is_palindrome, longest_word, truncate, vowel_count, word_count


class Tests(unittest.TestCase):
    def test_word_count(self) -> None:
        self.assertEqual(word_count("one two three"), 3)

    def test_longest_word(self) -> None:
        self.assertEqual(longest_word("a ripe fig"), "ripe")
        self.assertEqual(longest_word(""), "")

    def test_is_palindrome(self) -> None:
        self.assertEqual(is_palindrome("No lemon, no melon"), True)
        self.assertEqual(is_palindrome("lemon"), False)

    def test_truncate(self) -> None:
        self.assertEqual(truncate("strawberry", 8), "straw...")
        self.assertEqual(truncate("fig", 8), "fig")

    def test_vowel_count(self) -> None:
        self.assertEqual(vowel_count("Orange"), 3)
