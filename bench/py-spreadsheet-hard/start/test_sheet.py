import unittest

from sheet import evaluate


class Tests(unittest.TestCase):
    def test_formula(self) -> None:
        self.assertEqual(evaluate({"A1": "4", "A2": "=A1 * (2 + 3)"}), {"A1": 4, "A2": 20})

    def test_errors(self) -> None:
        self.assertEqual(evaluate({"A1": "=A1", "A2": "=1/0"}), {"A1": "#CYCLE", "A2": "#DIV"})
