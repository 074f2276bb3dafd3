import sys

from distance import km_to_miles, miles_to_km
from temperature import c_to_f, f_to_c

CONVERSIONS = {"c": c_to_f, "f": f_to_c, "km": km_to_miles, "mi": miles_to_km}
print(f"{CONVERSIONS[sys.argv[1]](float(sys.argv[2])):.1f}")
