"""The entry point of a search worker, which searches some of the files of its parent's greps.

The parent sends the arguments of a `Corpus`, and then for each search a `GrepQuery` followed by lists of
batches. The query is answered with None, and each list with its `BatchResults`.
"""

import gc
import importlib
import threading

from greenroom.core.workers.channel import Channel
from greenroom.core.workers.child import messages, run_worker
from greenroom.core.workspace.search.corpus import Corpus
from greenroom.core.workspace.search.grep import Grep, GrepQuery


def main(channel: Channel) -> None:
    gc.disable()  # It lasts for one run, and a collection would only walk its cache.
    inbox = messages(channel)
    corpus = Corpus(*next(inbox))
    importlib.import_module("regex")  # Now, since the first search would have to wait for it.
    for message in inbox:
        if isinstance(message, GrepQuery):
            grep = Grep(message, corpus, threading.Event())
            channel.send(None)
            continue
        try:
            results = grep.search_batches(message)
        except TimeoutError:
            results = {}  # The parent will search these itself, and report the error.
        channel.send(results)


if __name__ == "__main__":
    run_worker(main)
