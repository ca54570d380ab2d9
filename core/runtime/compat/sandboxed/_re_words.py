"""Makes Monty's engine agree with CPython on what a word character is.

They dispute combining marks, such as the one that ends many emoji, and numbers such as `²`. Each of those is swapped
for a stand-in that both class as CPython classes the original, and swapped back in the results.
"""

import re as montys

import _re_match

_NOT_ASCII = montys.compile(r"[^\x00-\x7f]")
_WORD = montys.compile(r"\w")
_FIRST_WORD_STAND_IN = 0x29000  # Rare ideographs.
_FIRST_OTHER_STAND_IN = 0x10E000  # For private use.
_WORTH_A_SEARCH = 200

_agreed = set()
_stand_ins = {}


def stand_ins_for(text):
    """Each disputed character of the text, with its stand-in."""
    characters = text
    if len(text) > _WORTH_A_SEARCH:
        characters = _NOT_ASCII.findall(text)
    swaps = []
    for character in set(characters) - _agreed:
        if character not in _stand_ins:
            _classify(character)
        if character in _stand_ins:
            swaps.append((character, _stand_ins[character]))
    return swaps


def _classify(character):
    is_word = character.isalnum() or character == "_"
    if is_word == (_WORD.match(character) is not None):
        _agreed.add(character)
    elif is_word:
        _stand_ins[character] = chr(_FIRST_WORD_STAND_IN + len(_stand_ins))
    else:
        _stand_ins[character] = chr(_FIRST_OTHER_STAND_IN + len(_stand_ins))


class WithStandIns:
    """A compiled pattern of the engine, which is shown the stand-ins in place of the disputed characters."""

    def __init__(self, compiled, syntax, swaps):
        self._compiled = compiled
        self._syntax = syntax
        self._swaps = swaps

    def search(self, text):
        return self._restore_match(self._compiled.search(self._swap(text)))

    def match(self, text):
        return self._restore_match(self._compiled.match(self._swap(text)))

    def fullmatch(self, text):
        return self._restore_match(self._compiled.fullmatch(self._swap(text)))

    def finditer(self, text):
        return [self._restore_match(found) for found in self._compiled.finditer(self._swap(text))]

    def findall(self, text):
        every = self._compiled.findall(self._swap(text))
        if self._syntax.groups > 1:
            return [tuple([self._restore(group) for group in groups]) for groups in every]
        return [self._restore(found) for found in every]

    def split(self, text, most):
        return [self._restore(piece) for piece in self._compiled.split(self._swap(text), most)]

    def sub(self, replacement, text, most):
        return self._restore(self._compiled.sub(self._swap(replacement), self._swap(text), most))

    def _swap(self, text):
        for character, stand_in in self._swaps:
            if stand_in in text:
                raise montys.error("the text has a stand-in of its own")
            text = text.replace(character, stand_in)
        return text

    def _restore(self, text):
        if text is None or text.isascii():
            return text
        for character, stand_in in self._swaps:
            text = text.replace(stand_in, character)
        return text

    def _restore_match(self, found):
        if found is None:
            return None
        texts = [found.group(), *found.groups()]
        restored = [self._restore(text) for text in texts]
        if restored == texts:
            return found
        spans = [found.span(number) for number in range(len(texts))]
        return _re_match.Groups(self._syntax.groupindex, spans, restored)
