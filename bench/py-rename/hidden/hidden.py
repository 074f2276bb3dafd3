import basket
import labels
import prices

assert not hasattr(prices, "calc") and prices.with_tax(50) == 60 and prices.calc_tip(50) == 5
assert basket.total([100, 200]) == 360 and labels.label(100) == "1.20"
