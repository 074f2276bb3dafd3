import sys

from measures import mean, spread
from reader import read_numbers

numbers = read_numbers(sys.argv[1])
print(f"{mean(numbers):.2f} {spread(numbers):.2f}" if numbers else "empty")
