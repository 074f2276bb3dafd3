import re


def evaluate(cells: dict[str, str]) -> dict[str, int | str]:
    """The value of each cell of a spreadsheet.

    A cell holds an integer, or "=" and a formula. A formula has integers, cell names such as B12, the operators
    + - * and /, unary minus, parentheses and spaces. The usual precedence holds, and equals go from left to right.
    Division truncates toward zero. A cell that is not in the sheet counts as 0.

    A cell that lies on a cycle of references, or refers to such a cell directly or not, is "#CYCLE". Otherwise, one
    that divides by zero, or refers to one that does, is "#DIV". Chains of references may be thousands long.
    """
    tokens = {name: re.findall(r"[A-Z]+\d+|\d+|[-+*/()]", text) for name, text in cells.items()}
    waiting = {name: {token for token in own if token in cells} for name, own in tokens.items()}
    users: dict[str, list[str]] = {name: [] for name in cells}
    for name, needs in waiting.items():
        for need in needs:
            users[need].append(name)
    values: dict[str, int | str] = dict.fromkeys(cells, "#CYCLE")
    ready = [name for name, needs in waiting.items() if not needs]
    for name in ready:
        try:
            values[name] = parse(tokens[name][::-1], values, "+-")
        except ZeroDivisionError:
            values[name] = "#DIV"
        for user in users[name]:
            waiting[user].remove(name)
            if not waiting[user]:
                ready.append(user)
    return values


def parse(stack: list[str], values: dict[str, int | str], operators: str) -> int:
    def operand() -> int:
        return parse(stack, values, "*/") if operators == "+-" else factor(stack, values)

    left = operand()
    while stack and stack[-1] in operators:
        operator, right = stack.pop(), operand()
        if operator == "/":
            left = abs(left) // abs(right) * (1 if left * right > 0 else -1)
        else:
            left = {"+": left + right, "-": left - right, "*": left * right}[operator]
    return left


def factor(stack: list[str], values: dict[str, int | str]) -> int:
    token = stack.pop()
    if token == "-":
        return -factor(stack, values)
    if token == "(":
        inner = parse(stack, values, "+-")
        stack.pop()
        return inner
    value = int(token) if token.isdigit() else values.get(token, 0)
    if isinstance(value, str):
        raise ZeroDivisionError
    return value
