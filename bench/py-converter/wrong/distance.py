def km_to_miles(km: float) -> float:
    return km / 1.6


def miles_to_km(miles: float) -> float:
    return miles * 1.6
