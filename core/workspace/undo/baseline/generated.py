"""Knowing dependencies, build output and caches by name. Undo keeps no copy of them: tools make them again."""

import re

from greenroom.core.workspace.index.scan import ENVIRONMENT_MARKS

CACHES = frozenset(
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache".split()
)
"""Nobody wants these back, whether or not git ignores them, and every test run touches them."""
MARKS = frozenset({*ENVIRONMENT_MARKS, "CACHEDIR.TAG"})
"""An ignored folder that holds one of these is generated, whatever its name."""

_FOLDER = re.compile(
    r"""node_modules | bower_components | \.pnpm-store | \.venv | __pypackages__ | vendor | Pods | \.eggs
      | \.tox | \.nox | \.terraform | \.gradle | \.dart_tool | \.stack-work | elm-stuff
      | target | _?build | \.build | dist | dist-newstyle | obj | DerivedData | zig-out | cmake-build-.+
      | \.next | \.nuxt | \.svelte-kit | \.angular | \.astro | \.docusaurus | \.turbo | \.vite | _site
      | \.cache | \.[\w-]+-cache | coverage | htmlcov | \.nyc_output | .+\.egg-info""",
    re.VERBOSE,
)
_FILE_ENDINGS = (".pyc", ".o", ".class", ".tsbuildinfo", ".eslintcache", ".coverage", ".DS_Store", ".swp")


def is_generated_folder(name: str) -> bool:
    """Whether an ignored folder of this name holds dependencies or build output."""
    return name in CACHES or _FOLDER.fullmatch(name) is not None


def is_generated_file(name: str) -> bool:
    """Whether an ignored file of this name is a by-product of a build, a test run or an editor."""
    return name.endswith(_FILE_ENDINGS)
