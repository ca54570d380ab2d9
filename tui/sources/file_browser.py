"""The workspace's files as the tree and the prompt ask for them. All of it may block, so use a thread."""

from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.tui.sources.fuzzy_paths import Finder
from greenroom.tui.sources.source import Feed


class Browser:
    def __init__(self, index: FileIndex, feed: Feed) -> None:
        self._index, self._feed = index, feed
        self._finder: Finder | None = None
        index.subscribe(feed.files_moved)

    def children(self, folder: str) -> list[tuple[str, bool]]:
        return [(child.name, child.is_folder) for child in self._index.children(folder)]

    def find(self, query: str, limit: int) -> list[str]:
        listing = self._index.listing()
        if self._finder is None and not listing.complete:
            self._feed.say(f"There are too many files: @ searches only {len(listing.paths):,} of them.")
        if self._finder is None or self._finder.source is not listing.paths:
            self._finder = Finder(listing.paths)
        return self._finder.find(query, limit)
