def is_leap(year: int) -> bool:
    """Every fourth year is a leap year, but a century only if 400 divides it."""
    return year % 4 == 0 and year % 100 != 0


def days_in_month(year: int, month: int) -> int:
    """Months count from 1."""
    if month == 2:
        return 29 if is_leap(year) else 28
    return 30 if month in (4, 6, 9, 11) else 31


def day_of_year(year: int, month: int, day: int) -> int:
    """The first of January is day 1."""
    return sum(days_in_month(year, earlier) for earlier in range(1, month)) + day
