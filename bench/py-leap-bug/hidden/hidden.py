from datetime import date

from dates import day_of_year, is_leap

for year in (1600, 1900, 2000, 2023, 2024, 2100):
    for month in range(1, 13):
        assert day_of_year(year, month, 9) == date(year, month, 9).timetuple().tm_yday
assert is_leap(2400)
