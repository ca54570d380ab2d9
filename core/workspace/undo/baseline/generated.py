"""Knowing dependencies, build output and caches by name. Undo keeps no copy of them: tools make them again."""

import re

from greenroom.core.workspace.index.scan import ENVIRONMENT_MARKS

CACHES = frozenset(
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache".split()
)
"""Nobody wants these back, whether or not git ignores them, and every test run touches them."""
MARKS = frozenset({*ENVIRONMENT_MARKS, "CACHEDIR.TAG"})
"""An ignored folder that holds one of these is generated, whatever its name."""

_ONLY_TOOLS_USE = re.compile(
    r"""node_modules | bower_components | \.pnpm-store | \.venv | __pypackages__ | \.eggs | .+\.egg-info
      | \.tox | \.nox | \.terraform | \.gradle | \.dart_tool | \.stack-work | elm-stuff | dist-newstyle
      | _build | \.build | DerivedData | zig-out | cmake-build-.+ | htmlcov | \.nyc_output | _site
      | \.next | \.nuxt | \.svelte-kit | \.angular | \.astro | \.docusaurus | \.turbo | \.vite
      | \.cache | \.[\w-]+-cache""",
    re.VERBOSE,
)
_ALSO_ORDINARY_WORDS = frozenset("build dist target obj vendor coverage Pods".split())
_BUILD_FILE = re.compile(
    r"""package\.json | deno\.jsonc? | pyproject\.toml | setup\.(py|cfg) | Cargo\.toml | go\.mod | pom\.xml
      | (GNUm|M|m)akefile | CMakeLists\.txt | meson\.build | build\.(gradle(\.kts)?|sbt|xml|zig)
      | composer\.json | Gemfile | Podfile | pubspec\.yaml | project\.clj | .+\.(cs|fs|vb|vcx)proj""",
    re.VERBOSE,
)
_FILE_ENDINGS = (".pyc", ".o", ".class", ".tsbuildinfo", ".eslintcache", ".coverage", ".DS_Store", ".swp")


def generated_among(names: list[str], *, is_root: bool) -> set[str]:
    """Those entries of one folder that hold dependencies or build output, if they are ignored folders.

    A name such as `target` counts only at the top of a project: in a data folder it is data.
    """
    found = {name for name in names if name in CACHES or _ONLY_TOOLS_USE.fullmatch(name)}
    ordinary = _ALSO_ORDINARY_WORDS.intersection(names)
    if ordinary and (is_root or any(map(_BUILD_FILE.fullmatch, names))):
        found |= ordinary
    return found


def is_generated_file(name: str) -> bool:
    """Whether an ignored file of this name is a by-product of a build, a test run or an editor."""
    return name.endswith(_FILE_ENDINGS)
