import unittest

from runs import encode


class Tests(unittest.TestCase):
    def test_runs(self) -> None:
        self.assertEqual(encode("xxy"), "2x1y")
        self.assertEqual(encode(""), "")
