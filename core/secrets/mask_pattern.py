"""What a mask looks like. It is apart from `masks`, which is slow to load, since a launch needs it early."""

import re

MASK = re.compile(r"\[masked:\w+\]", re.IGNORECASE)
"""The pattern of a mask. It ignores case, since a script may have changed the case of a whole text."""
