from sheet import evaluate

for formula, value in [("-7/2", -3), ("8-3-2", 3), ("64/4/2", 8), ("2*-(1+Z9)", -2), ("--3", 3), ("7/-2*2", -6)]:
    assert evaluate({"A1": "=" + formula}) == {"A1": value}, formula
assert evaluate({"A1": "=1/0+B1", "B1": "=C1", "C1": "=B1"})["A1"] == "#CYCLE"
assert evaluate({"A1": "=0*B1", "B1": "=1/C1", "C1": "0"})["A1"] == "#DIV"
assert evaluate({"A1": "=B1+C1", "B1": "=D1", "C1": "=D1", "D1": "-2"})["A1"] == -4
assert evaluate({f"A{row}": f"=A{row + 1}+1" for row in range(5000)})["A0"] == 5000
