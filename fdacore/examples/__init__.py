"""The data set that ships with the package; TECATOR_PERMISSION.txt holds its terms."""

from pathlib import Path

TECATOR = Path(__file__).with_name("tecator.csv")
TECATOR_TARGETS = ("fat", "water", "protein")
