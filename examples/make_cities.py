"""Write cities.csv: great-circle distances in whole km, with six typos put in on purpose."""

import csv
import sys
from math import asin, cos, radians, sin, sqrt
from pathlib import Path

EARTH_RADIUS = 6371

# Latitude and longitude in degrees.
CITIES = {
    "Accra": (5.60, -0.19), "Addis Ababa": (9.03, 38.74), "Almaty": (43.24, 76.89),
    "Anchorage": (61.22, -149.90), "Antananarivo": (-18.88, 47.51), "Athens": (37.98, 23.73),
    "Auckland": (-36.85, 174.76), "Baghdad": (33.32, 44.37), "Bangkok": (13.76, 100.50),
    "Beijing": (39.90, 116.41), "Berlin": (52.52, 13.40), "Bogotá": (4.71, -74.07),
    "Buenos Aires": (-34.60, -58.38), "Cairo": (30.04, 31.24), "Cape Town": (-33.92, 18.42),
    "Caracas": (10.48, -66.90), "Casablanca": (33.57, -7.59), "Chicago": (41.88, -87.63),
    "Colombo": (6.93, 79.86), "Dakar": (14.72, -17.47), "Darwin": (-12.46, 130.84),
    "Delhi": (28.61, 77.21), "Denver": (39.74, -104.99), "Dhaka": (23.81, 90.41),
    "Dubai": (25.20, 55.27), "Havana": (23.11, -82.37), "Helsinki": (60.17, 24.94),
    "Hong Kong": (22.32, 114.17), "Honolulu": (21.31, -157.86), "Istanbul": (41.01, 28.98),
    "Jakarta": (-6.21, 106.85), "Johannesburg": (-26.20, 28.05), "Karachi": (24.86, 67.01),
    "Kinshasa": (-4.33, 15.31), "Lagos": (6.52, 3.38), "Lima": (-12.05, -77.04),
    "Lisbon": (38.72, -9.14), "London": (51.51, -0.13), "Los Angeles": (34.05, -118.24),
    "Madrid": (40.42, -3.70), "Manaus": (-3.12, -60.02), "Manila": (14.60, 120.98),
    "Melbourne": (-37.81, 144.96), "Mexico City": (19.43, -99.13), "Montreal": (45.50, -73.57),
    "Moscow": (55.76, 37.62), "Mumbai": (19.08, 72.88), "Nairobi": (-1.29, 36.82),
    "New York": (40.71, -74.01), "Novosibirsk": (55.03, 82.92), "Nuuk": (64.18, -51.72),
    "Papeete": (-17.54, -149.57), "Paris": (48.86, 2.35), "Perth": (-31.95, 115.86),
    "Port Moresby": (-9.44, 147.18), "Punta Arenas": (-53.16, -70.91), "Recife": (-8.05, -34.88),
    "Reykjavík": (64.15, -21.94), "Rome": (41.90, 12.50), "Santiago": (-33.45, -70.67),
    "São Paulo": (-23.55, -46.63), "Seoul": (37.57, 126.98), "Shanghai": (31.23, 121.47),
    "Singapore": (1.35, 103.82), "Stockholm": (59.33, 18.07), "Suva": (-18.14, 178.44),
    "Sydney": (-33.87, 151.21), "Tehran": (35.69, 51.39), "Tokyo": (35.68, 139.69),
    "Ulaanbaatar": (47.89, 106.91), "Vancouver": (49.28, -123.12), "Vladivostok": (43.12, 131.89),
}  # fmt: skip


def extra_zero(digits):
    return digits + "0"


def last_digit_lost(digits):
    return digits[:-1]


def first_digits_swapped(digits):
    return digits[1] + digits[0] + digits[2:]


TYPOS = {
    ("London", "New York"): extra_zero,
    ("Cairo", "Nairobi"): extra_zero,
    ("Sydney", "Tokyo"): last_digit_lost,
    ("Lima", "Madrid"): last_digit_lost,
    ("Bangkok", "Delhi"): first_digits_swapped,
    ("Chicago", "Los Angeles"): first_digits_swapped,
}


def great_circle(first, second):
    north, east, other_north, other_east = map(radians, (*CITIES[first], *CITIES[second]))
    along = sin((other_north - north) / 2) ** 2
    across = cos(north) * cos(other_north) * sin((other_east - east) / 2) ** 2
    return 2 * EARTH_RADIUS * asin(sqrt(along + across))


def entry(first, second):
    pair = tuple(sorted((first, second)))
    return TYPOS.get(pair, str)(str(round(great_circle(*pair))))


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("cities.csv")
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["city", *CITIES])
        writer.writerows([city, *(entry(city, other) for other in CITIES)] for city in CITIES)
    for pair in TYPOS:
        print(f"{' - '.join(pair)}: {great_circle(*pair):.0f} km typed as {entry(*pair)}")
