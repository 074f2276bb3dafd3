import unittest

from batches import chunks


class Tests(unittest.TestCase):
    def test_even(self) -> None:
        self.assertEqual(chunks([1, 2, 3, 4], 2), [[1, 2], [3, 4]])
