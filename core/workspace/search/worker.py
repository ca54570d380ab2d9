"""A process that takes a share of its parent's greps, until the parent has gone.

On the socket that is its standard input, the parent pickles the arguments of a `Corpus`, and then for each search
a `Query` and its `Share`s. Each of those is answered with a `Done`.
"""

import gc
import os
import pickle
import threading
from contextlib import suppress

from greenroom.core.workspace.search.corpus import Corpus
from greenroom.core.workspace.search.grep import Grep, Query


def main() -> None:
    gc.disable()  # It lasts for one run, and a collection would only walk its cache.
    orders, answers = os.fdopen(0, "rb"), os.fdopen(0, "wb")
    try:
        corpus = Corpus(*pickle.load(orders))
        while True:
            order, done = pickle.load(orders), {}
            if isinstance(order, Query):
                grep = Grep(order, corpus, threading.Event())
            else:
                with suppress(TimeoutError):  # The parent will meet it too, and say so.
                    done = grep.in_share(order)
            pickle.dump(done, answers)
            answers.flush()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
