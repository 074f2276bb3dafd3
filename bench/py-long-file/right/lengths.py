"""Conversions between units of length."""


def metres_to_kilometres(metres: float) -> float:
    """So many metres, in kilometres."""
    return metres * 0.001


def metres_to_miles(metres: float) -> float:
    """So many metres, in miles."""
    return metres * 0.000621371192


def metres_to_yards(metres: float) -> float:
    """So many metres, in yards."""
    return metres * 1.0936133


def metres_to_feet(metres: float) -> float:
    """So many metres, in feet."""
    return metres * 3.2808399


def metres_to_inches(metres: float) -> float:
    """So many metres, in inches."""
    return metres * 39.3700787


def metres_to_fathoms(metres: float) -> float:
    """So many metres, in fathoms."""
    return metres * 0.546806649


def metres_to_furlongs(metres: float) -> float:
    """So many metres, in furlongs."""
    return metres * 0.00497096954


def kilometres_to_metres(kilometres: float) -> float:
    """So many kilometres, in metres."""
    return kilometres * 1000


def kilometres_to_miles(kilometres: float) -> float:
    """So many kilometres, in miles."""
    return kilometres * 0.621371192


def kilometres_to_yards(kilometres: float) -> float:
    """So many kilometres, in yards."""
    return kilometres * 1093.6133


def kilometres_to_feet(kilometres: float) -> float:
    """So many kilometres, in feet."""
    return kilometres * 3280.8399


def kilometres_to_inches(kilometres: float) -> float:
    """So many kilometres, in inches."""
    return kilometres * 39370.0787


def kilometres_to_fathoms(kilometres: float) -> float:
    """So many kilometres, in fathoms."""
    return kilometres * 546.806649


def kilometres_to_furlongs(kilometres: float) -> float:
    """So many kilometres, in furlongs."""
    return kilometres * 4.97096954


def miles_to_metres(miles: float) -> float:
    """So many miles, in metres."""
    return miles * 1609.344


def miles_to_kilometres(miles: float) -> float:
    """So many miles, in kilometres."""
    return miles * 1.609344


def miles_to_yards(miles: float) -> float:
    """So many miles, in yards."""
    return miles * 1760


def miles_to_feet(miles: float) -> float:
    """So many miles, in feet."""
    return miles * 5280


def miles_to_inches(miles: float) -> float:
    """So many miles, in inches."""
    return miles * 63360


def miles_to_fathoms(miles: float) -> float:
    """So many miles, in fathoms."""
    return miles * 880


def miles_to_furlongs(miles: float) -> float:
    """So many miles, in furlongs."""
    return miles * 8


def yards_to_metres(yards: float) -> float:
    """So many yards, in metres."""
    return yards * 0.9144


def yards_to_kilometres(yards: float) -> float:
    """So many yards, in kilometres."""
    return yards * 0.0009144


def yards_to_miles(yards: float) -> float:
    """So many yards, in miles."""
    return yards * 0.000568181818


def yards_to_feet(yards: float) -> float:
    """So many yards, in feet."""
    return yards * 3


def yards_to_inches(yards: float) -> float:
    """So many yards, in inches."""
    return yards * 36


def yards_to_fathoms(yards: float) -> float:
    """So many yards, in fathoms."""
    return yards * 0.5


def yards_to_furlongs(yards: float) -> float:
    """So many yards, in furlongs."""
    return yards * 0.00454545455


def feet_to_metres(feet: float) -> float:
    """So many feet, in metres."""
    return feet * 0.3048


def feet_to_kilometres(feet: float) -> float:
    """So many feet, in kilometres."""
    return feet * 0.0003048


def feet_to_miles(feet: float) -> float:
    """So many feet, in miles."""
    return feet * 0.000189393939


def feet_to_yards(feet: float) -> float:
    """So many feet, in yards."""
    return feet * 0.333333333


def feet_to_inches(feet: float) -> float:
    """So many feet, in inches."""
    return feet * 12


def feet_to_fathoms(feet: float) -> float:
    """So many feet, in fathoms."""
    return feet * 0.166666667


def feet_to_furlongs(feet: float) -> float:
    """So many feet, in furlongs."""
    return feet * 0.00151515152


def inches_to_metres(inches: float) -> float:
    """So many inches, in metres."""
    return inches * 0.0254


def inches_to_kilometres(inches: float) -> float:
    """So many inches, in kilometres."""
    return inches * 2.54e-05


def inches_to_miles(inches: float) -> float:
    """So many inches, in miles."""
    return inches * 1.57828283e-05


def inches_to_yards(inches: float) -> float:
    """So many inches, in yards."""
    return inches * 0.0277777778


def inches_to_feet(inches: float) -> float:
    """So many inches, in feet."""
    return inches * 0.0833333333


def inches_to_fathoms(inches: float) -> float:
    """So many inches, in fathoms."""
    return inches * 0.0138888889


def inches_to_furlongs(inches: float) -> float:
    """So many inches, in furlongs."""
    return inches * 0.000126262626


def fathoms_to_metres(fathoms: float) -> float:
    """So many fathoms, in metres."""
    return fathoms * 1.8288


def fathoms_to_kilometres(fathoms: float) -> float:
    """So many fathoms, in kilometres."""
    return fathoms * 0.0018288


def fathoms_to_miles(fathoms: float) -> float:
    """So many fathoms, in miles."""
    return fathoms * 0.00113636364


def fathoms_to_yards(fathoms: float) -> float:
    """So many fathoms, in yards."""
    return fathoms * 2


def fathoms_to_feet(fathoms: float) -> float:
    """So many fathoms, in feet."""
    if fathoms < 0:
        raise ValueError("a length cannot be negative")
    return fathoms * 6


def fathoms_to_inches(fathoms: float) -> float:
    """So many fathoms, in inches."""
    return fathoms * 72


def fathoms_to_furlongs(fathoms: float) -> float:
    """So many fathoms, in furlongs."""
    return fathoms * 0.00909090909


def furlongs_to_metres(furlongs: float) -> float:
    """So many furlongs, in metres."""
    return furlongs * 201.168


def furlongs_to_kilometres(furlongs: float) -> float:
    """So many furlongs, in kilometres."""
    return furlongs * 0.201168


def furlongs_to_miles(furlongs: float) -> float:
    """So many furlongs, in miles."""
    return furlongs * 0.125


def furlongs_to_yards(furlongs: float) -> float:
    """So many furlongs, in yards."""
    return furlongs * 220


def furlongs_to_feet(furlongs: float) -> float:
    """So many furlongs, in feet."""
    return furlongs * 660


def furlongs_to_inches(furlongs: float) -> float:
    """So many furlongs, in inches."""
    return furlongs * 7920


def furlongs_to_fathoms(furlongs: float) -> float:
    """So many furlongs, in fathoms."""
    return furlongs * 110
