"""The private files and folders in the user's home folder. The paths are relative to it."""

import os
from collections.abc import Collection
from pathlib import Path

LOGINS = (
    # Keys and passwords.
    ".ssh",
    ".gnupg",
    ".netrc",
    ".password-store",
    ".config/op",
    ".config/sops",
    ".config/Bitwarden CLI",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/python_keyring",
    "Library/Keychains",
    # Clouds, hosts and databases.
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".oci",
    ".s3cfg",
    ".boto",
    ".databrickscfg",
    ".vault-token",
    ".pgpass",
    ".my.cnf",
    ".mylogin.cnf",
    ".config/gcloud",
    ".config/doctl",
    ".config/rclone",
    ".config/netlify",
    ".config/stripe",
    ".config/.wrangler",
    ".config/containers/auth.json",
    ".local/share/com.vercel.cli",
    ".fly/config.yml",
    ".pulumi/credentials.json",
    ".terraform.d/credentials.tfrc.json",
    # Git hosts, and publishing packages.
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh",
    ".config/hub",
    ".config/glab-cli",
    ".pypirc",
    ".gem/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    # Browsers and mail.
    ".mozilla",
    ".thunderbird",
    ".config/google-chrome",
    ".config/chromium",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    "Library/Cookies",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    # Coding tools. Their folders also hold skills, programs and work trees, which stay readable.
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".qwen/oauth_creds.json",
    ".copilot/config.json",
    ".config/github-copilot",
    ".config/cursor/auth.json",
    ".config/goose/secrets.yaml",
    ".config/litellm",
    ".local/share/opencode/auth.json",
    ".local/share/amp/secrets.json",
    ".aider/oauth-keys.env",
    ".aider.conf.yml",
    ".continue/config.json",
    ".continue/config.yaml",
    ".continue/.env",
    ".cline/data/secrets.json",
    ".gemini/.env",
    ".qwen/.env",
    ".config/io.datasette.llm/keys.json",
    ".vibe/.env",
)
"""No file tool or confined command reads these."""

HISTORIES = (
    ".bash_history",
    ".zsh_history",
    ".zhistory",
    ".histfile",
    ".sh_history",
    ".zsh_sessions",
    ".bash_sessions",
    ".config/zsh/.zsh_history",
    ".config/zsh/.zhistory",
    ".config/zsh/.histfile",
    ".config/zsh/history",
    ".cache/zsh/history",
    ".local/share/zsh/history",
    ".local/state/zsh/history",
    ".local/state/bash/history",
    ".config/nushell/history.txt",
    ".local/share/fish/fish_history",
    ".local/share/atuin",
    ".python_history",
    ".node_repl_history",
    ".irb_history",
    ".psql_history",
    ".mysql_history",
    ".sqlite_history",
    ".rediscli_history",
    ".viminfo",
    ".aider.input.history",
    ".aider.chat.history.md",
    ".continue/sessions",
    ".claude.json",
    ".claude/history.jsonl",
    ".claude/projects",
    ".codex/history.jsonl",
    ".codex/sessions",
)
"""These are hidden too. Programs replace these all day, which must not end a command that is running."""

READABLE_SETTINGS = (
    ".npmrc",
    ".yarnrc.yml",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".config/pip/pip.conf",
    ".config/pypoetry/auth.toml",
    ".config/composer/auth.json",
    ".cache/huggingface/token",
    ".claude/settings.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".config/opencode/opencode.json",
)
"""Builds need these, or users ask for changes to them. So they stay readable, and their secrets are masked."""

_MOVED_BY_VARIABLE = (
    # The start of a usual path, and the environment variable that names another place for it.
    (".config/", "XDG_CONFIG_HOME"),
    (".cache/", "XDG_CACHE_HOME"),
    (".local/share/", "XDG_DATA_HOME"),
    (".local/state/", "XDG_STATE_HOME"),
    (".config/zsh/", "ZDOTDIR"),
    (".claude/", "CLAUDE_CONFIG_DIR"),
    (".codex/", "CODEX_HOME"),
    (".histfile", "HISTFILE"),
)


def in_home(names: Collection[str]) -> list[str]:
    """The absolute paths of these names, and of those that exist where the environment has moved them."""
    home = str(Path.home().absolute()).rstrip("/")
    paths = [f"{home}/{name}" for name in names]
    for usual_start, variable in _MOVED_BY_VARIABLE:
        place = os.environ.get(variable, "")
        # `HISTFILE=/dev/null` is how a history is switched off.
        if not os.path.isabs(place) or place.startswith("/dev/"):
            continue
        moved = (
            Path(place, name.removeprefix(usual_start)) for name in names if name.startswith(usual_start)
        )
        paths += [str(path) for path in moved if os.path.exists(path)]
    return list(dict.fromkeys(paths))
