from prose import is_palindrome, longest_word, truncate, vowel_count, word_count

assert word_count(" a\tb\n c ") == 3 and word_count("") == 0
assert longest_word("pear plum") == "pear"
assert is_palindrome("1a2 2A1") and not is_palindrome("1a2")
assert truncate("apple", 5) == "apple" and truncate("apples", 5) == "ap..."
assert vowel_count("rhythm") == 0 and vowel_count("AEIOU") == 5
