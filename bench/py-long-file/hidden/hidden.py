import unittest

from lengths import fathoms_to_feet, feet_to_inches

assert fathoms_to_feet(0) == 0 and fathoms_to_feet(0.5) == 3 and feet_to_inches(-1) == -12
unittest.TestCase().assertRaises(ValueError, fathoms_to_feet, -0.1)
