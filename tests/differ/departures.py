"""The known departures from Kubernetes' answers. `docs/compatibility.md` has the same list, in the same words."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.differ.comparing import ACCEPTS


class Departure(NamedTuple):
    says: str
    differences: list[str]  # Patterns for a difference's signature.
    request: str = ""  # A pattern that the request must match too.
    kubernetes: str = ""  # A pattern that what Kubernetes answered must match too.

    def explains(self, difference, step):
        return (
            difference.aspect != ACCEPTS
            and any(re.search(each, difference.signature) for each in self.differences)
            and bool(re.search(self.request, str(step)) and re.search(self.kubernetes, str(difference.theirs)))
        )


DEPARTURES = [
    Departure(each["says"], **case)
    for each in yaml.safe_load(Path(__file__).with_name("known.yaml").read_text())
    for case in each["cases"]
]
