import unittest

from parcels import shipping


class Tests(unittest.TestCase):
    def test_price_list(self) -> None:
        self.assertEqual(shipping(500), 400)

    def test_invoice(self) -> None:
        self.assertEqual(shipping(500), 450)
