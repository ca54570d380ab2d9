"""Does an operation of `re` in the host's own CPython, in one call. host_regex.py is the other end."""

import re as montys

import _re_match


def run(pattern, operation, string, first, second):
    """`first` and `second` are the operation's arguments, as for `EngineMatcher`'s method of that name."""
    if operation in ("search", "match", "fullmatch", "findall", "matches"):
        first, second = _re_match.bounds(string, first, second)
    result, problem = __support__.host_regex(operation, pattern.pattern, pattern.flags, string, first, second)
    if problem:
        raise montys.error(problem)
    if operation in ("findall", "split", "sub", "subn") or result is None:
        return result
    if operation == "cut":
        groups, gaps = result
        return list(_matches(pattern, string, groups, 0, len(string))), gaps
    matches = _matches(pattern, string, result, first, second)
    if operation == "matches":
        return matches
    return next(matches)


def _matches(pattern, string, groups, pos, endpos):
    """An iterator over the matches whose groups these are. All at once would take much more memory."""
    starts, ends, texts = groups
    width = pattern.groups + 1

    def match_from(first):
        spans = [(starts[index], ends[index]) for index in range(first, first + width)]
        found = _re_match.Groups(pattern.groupindex, spans, texts[first : first + width])
        return _re_match.Match(pattern, string, found, pos, endpos)

    return map(match_from, range(0, len(texts), width))
