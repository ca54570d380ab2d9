"""Pictures in a tool's result. The script gets a description of each, and the model sees it afterwards."""

from collections.abc import Sequence

from greenroom.core.pictures.picture import Picture, PictureRef

MOST_PICTURES = 8
"""How many the model is shown for one script."""


class ResultPictures:
    """Collects the pictures of one call, as far as the script has room for them beside its `earlier` ones."""

    def __init__(self, earlier: Sequence[PictureRef]) -> None:
        self._digests = {ref.digest for ref in earlier}
        self.shown: list[Picture] = []

    def take(self, picture: Picture) -> str:
        """Returns the text that takes the picture's place in the result."""
        ref = picture.ref
        if ref.digest not in self._digests:
            if len(self._digests) >= MOST_PICTURES:
                return f"[{ref.description}. Not shown: one script shows at most {MOST_PICTURES} pictures.]"
            self._digests.add(ref.digest)
            self.shown.append(picture)
        return f"[{ref.description}. You see it when this script has ended.]"
