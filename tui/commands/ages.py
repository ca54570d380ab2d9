"""How long ago something was, in a few letters."""

import time


def ago(at: float) -> str:
    age = time.time() - at
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if age >= size:
            return f"{age // size:.0f} {unit} ago"
    return "just now"
