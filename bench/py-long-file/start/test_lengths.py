import unittest

from lengths import fathoms_to_feet


class Tests(unittest.TestCase):
    def test_depth(self) -> None:
        self.assertEqual(fathoms_to_feet(2), 12)

    def test_negative(self) -> None:
        self.assertRaises(ValueError, fathoms_to_feet, -1)
