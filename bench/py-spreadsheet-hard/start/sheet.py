def evaluate(cells: dict[str, str]) -> dict[str, int | str]:
    """The value of each cell of a spreadsheet.

    A cell holds an integer, or "=" and a formula. A formula has integers, cell names such as B12, the operators
    + - * and /, unary minus, parentheses and spaces. The usual precedence holds, and equals go from left to right.
    Division truncates toward zero. A cell that is not in the sheet counts as 0.

    A cell that lies on a cycle of references, or refers to such a cell directly or not, is "#CYCLE". Otherwise, one
    that divides by zero, or refers to one that does, is "#DIV". Chains of references may be thousands long.
    """
    raise NotImplementedError
