"""What the home folder holds that is private. Paths are relative to it."""

from collections.abc import Iterable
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
    ".claude.json",
    ".claude/history.jsonl",
    ".claude/projects",
    ".codex/history.jsonl",
    ".codex/sessions",
)
"""Hidden likewise. Programs replace these all day, which must not end a command that is running."""

NEEDED_BY_BUILDS = (
    ".npmrc",
    ".yarnrc.yml",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".config/pip/pip.conf",
    ".config/pypoetry/auth.toml",
    ".config/composer/auth.json",
    ".cache/huggingface/token",
)
"""These cannot be hidden, so the secrets in them are masked."""


def in_home(names: Iterable[str]) -> list[str]:
    """The absolute paths."""
    home = str(Path.home().absolute()).rstrip("/")
    return [f"{home}/{name}" for name in names]
