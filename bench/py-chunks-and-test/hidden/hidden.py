from batches import chunks

assert chunks([1, 2, 3], 2) == [[1, 2], [3]]
assert chunks([1], 5) == [[1]] and chunks([], 3) == []
