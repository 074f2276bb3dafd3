from runs import encode

assert encode("aabaa") == "2a1b2a"
assert encode("z" * 12) == "12z"
assert encode("aA") == "1a1A"
