"""The functions of CPython's `operator` that serve as sort keys and with `reduce`."""


def itemgetter(key, *more):
    if more:
        return lambda value: tuple([value[each] for each in (key, *more)])
    return lambda value: value[key]


def attrgetter(name, *more):
    def follow(value, path):
        for part in path.split("."):
            value = getattr(value, part)
        return value

    if more:
        return lambda value: tuple([follow(value, each) for each in (name, *more)])
    return lambda value: follow(value, name)


def add(a, b):
    return a + b


def sub(a, b):
    return a - b


def mul(a, b):
    return a * b


def or_(a, b):
    return a | b


def and_(a, b):
    return a & b
