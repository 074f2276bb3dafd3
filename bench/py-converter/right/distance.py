def km_to_miles(km: float) -> float:
    return km / 1.609344


def miles_to_km(miles: float) -> float:
    return miles * 1.609344
