import unittest

from dates import day_of_year


class Tests(unittest.TestCase):
    def test_march(self) -> None:
        self.assertEqual(day_of_year(2023, 3, 1), 60)
        self.assertEqual(day_of_year(2024, 3, 1), 61)

    def test_millennium(self) -> None:
        self.assertEqual(day_of_year(2000, 12, 31), 366)
