def shipping(weight: int) -> int:
    """Cents for a parcel of so many grams."""
    raise NotImplementedError
