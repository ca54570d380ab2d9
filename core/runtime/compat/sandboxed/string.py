"""The constants, `capwords` and `Template` of CPython's `string`."""

import re

ascii_lowercase = "abcdefghijklmnopqrstuvwxyz"
ascii_uppercase = ascii_lowercase.upper()
ascii_letters = ascii_lowercase + ascii_uppercase
digits = "0123456789"
hexdigits = digits + "abcdefABCDEF"
octdigits = digits[:8]
punctuation = "".join([chr(code) for code in range(33, 127) if not chr(code).isalnum()])
whitespace = " \t\n\r\v\f"
printable = digits + ascii_letters + punctuation + whitespace

_PLACEHOLDER = r"\$(?:(\$)|([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z_][A-Za-z0-9_]*)\})?"


def capwords(s, sep=None):
    return (sep or " ").join([word.capitalize() for word in s.split(sep)])


class Template:
    """A text with `$name` placeholders."""

    def __init__(self, template):
        if any([hasattr(self, name) for name in ("delimiter", "idpattern", "braceidpattern", "pattern")]):
            raise NotImplementedError("A Template has only its usual placeholders here.")
        self.template = template

    def substitute(self, mapping=None, /, **values):
        return self._fill(mapping, values, False)

    def safe_substitute(self, mapping=None, /, **values):
        return self._fill(mapping, values, True)

    def _fill(self, mapping, values, safe):
        def replacement(match):
            name = match[2] or match[3]
            if match[1] or (safe and not name):
                return "$"
            if not name:
                raise ValueError(f"Invalid placeholder in string, at position {match.start()}")
            try:
                if name in values or mapping is None:
                    return str(values[name])
                return str(mapping[name])
            except KeyError:
                if safe:
                    return match[0]
                raise

        return re.sub(_PLACEHOLDER, replacement, self.template)
