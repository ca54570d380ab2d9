"""`StringIO` of CPython's `io`."""

import re

_LINE = r"[^\n]*\n|[^\n]+"
_LINE_WITH_ANY_ENDING = r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+"


class StringIO:
    """A text file in memory."""

    def __init__(self, initial_value="", newline="\n"):
        if newline not in ("\n", ""):
            raise NotImplementedError("A StringIO does not translate newlines here.")
        self._line = re.compile(_LINE if newline else _LINE_WITH_ANY_ENDING)
        self._pieces = []
        self._length = self._position = 0
        self.closed = False
        if initial_value is not None:
            self.write(initial_value)
        self._position = 0

    def getvalue(self):
        self._check_open()
        if len(self._pieces) != 1:
            self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    def write(self, text):
        self._check_open()
        if not isinstance(text, str):
            raise TypeError(f"string argument expected, got {type(text).__name__!r}")
        start, end = self._position, self._position + len(text)
        if start == self._length:
            self._pieces.append(text)
        elif text:
            old = self.getvalue().ljust(start, "\0")
            self._pieces = [old[:start], text, old[end:]]
        if text:
            self._position = end
            self._length = max(end, self._length)
        return len(text)

    def writelines(self, lines):
        for line in lines:
            self.write(line)

    def read(self, size=-1):
        end = self._length
        if size is not None and size >= 0:
            end = self._position + size
        text = self.getvalue()[self._position : end]
        self._position += len(text)
        return text

    def readline(self):
        text, size = self.getvalue(), 256
        while True:  # A growing window, so that a line costs its own length and not the whole text's.
            window = text[self._position : self._position + size]
            line = self._line.match(window)
            if line is None:
                return ""
            if len(line[0]) < size:
                return self.read(len(line[0]))
            size *= 4

    def readlines(self):
        return self._line.findall(self.read())

    def tell(self):
        return self._position

    def seek(self, position, whence=0):
        if position < 0 or (whence and position):
            raise ValueError("A StringIO seeks only to a position from its start, or to its end.")
        self._position = (position, self._position, self._length)[whence]
        return self._position

    def truncate(self, size=None):
        if size is None:
            size = self._position
        self._pieces = [self.getvalue()[:size]]
        self._length = len(self._pieces[0])
        return size

    def flush(self):
        self._check_open()

    def close(self):
        self.closed = True

    def _check_open(self):
        if self.closed:
            raise ValueError("I/O operation on closed file")

    def __iter__(self):
        return self

    def __next__(self):
        if line := self.readline():
            return line
        raise StopIteration

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
