"""What is measured, and how each is started and spoken to."""

import importlib.util
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.benchmarks import model, screen


@dataclass(frozen=True, kw_only=True)
class Subject:
    name: str
    command: tuple[str, ...]
    """`{url}` stands for the provider's address."""
    task: tuple[str, ...] | None = ()
    """What goes between the command and a task. None if it takes none."""
    takes_keys: bool = True
    submit: str = "\r"
    environment: dict = field(default_factory=dict)
    script: str = ""
    """A reply that runs `{command}`, for those that take no native tool call."""
    tool: str = ""
    last_command: str = ""
    """For one that can end a run only through a command."""
    signature: bytes = b""
    """It is in the request for a turn, and in none on the side, such as for a title."""
    package: str = ""
    textual: bool = False

    @property
    def is_agent(self):
        return bool(self.script or self.tool)


WORKBENCH = Subject(
    name="Greenroom",
    command=("greenroom", "--model", "openai/mock", "--mode", "auto"),
    environment={"GREENROOM_MAX_ITERATIONS": "200"},
    script='```python\n{{"type": "observation", "value": call_tool("bash", {{"command": {command!r}}})}}\n```',
    signature=b"call_tool",
    package="greenroom",
)
HEADLESS = replace(
    WORKBENCH, name="greenroom run", command=("greenroom", "run", *WORKBENCH.command[1:]), takes_keys=False
)
TEXTUAL = Subject(name="bare Textual", command=(sys.executable, "-P", "-c", screen.BARE), task=None)
LITELLM = Subject(
    name="bare litellm", command=(sys.executable, "-P", "-c", model.BARE, "{url}"), takes_keys=False
)
_BARE_LOOP = """
import subprocess, sys, litellm
litellm.disable_token_counter = True
messages = [{"role": "user", "content": sys.argv[2]}]
while True:
    stream = litellm.completion("openai/mock", messages, api_base=sys.argv[1], api_key="k", stream=True)
    reply = "".join(chunk.choices[0].delta.content or "" for chunk in stream)
    if not (command := reply.partition("$ ")[2]):
        sys.exit(reply)
    output = subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout
    messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": output}]
"""
LITELLM_LOOP = replace(
    LITELLM, command=(sys.executable, "-P", "-c", _BARE_LOOP, "{url}"), script="$ {command}"
)
"""The least that a turn can be: a streamed reply and a command, with no sandbox, log or screen."""
PIPE = Subject(name="plain pipe", command=(), task=None, takes_keys=False)
FLOORS = (TEXTUAL, LITELLM, PIPE)

_TOKENIZERS = Path(importlib.util.find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"
_QUIET_DEEPAGENTS = {
    "OFFLINE": "1",
    "NO_UPDATE_CHECK": "1",
    "AUTO_UPDATE": "0",
    "PRICES_AUTO_UPDATE": "0",
    "OLLAMA_DISCOVERY": "0",
    "ONBOARDING": "0",
}
MINI = Subject(
    name="mini-swe-agent",
    command=("mini", "-m", "openai/mock", "-y"),
    task=("-t",),
    submit="\x1b\r",
    # Its prompt would wait a second for a cursor report, which a real terminal gives at once.
    environment={
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "PROMPT_TOOLKIT_NO_CPR": "1",
    },
    tool="bash",
    last_command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    package="mini-swe-agent",
)
PEERS = (
    Subject(
        name="gptme-tui",
        command=("gptme-tui", "-m", "local/mock", "--no-confirm"),
        environment={"GPTME_TELEMETRY_ENABLED": "false", "TIKTOKEN_CACHE_DIR": str(_TOKENIZERS)},
        script="```shell\n{command}\n```",
        signature=b"## shell",
        package="gptme",
        textual=True,
    ),
    Subject(
        name="deepagents-code",
        command=("dcode", "-M", "openai:mock", "--no-tracing", "-S", "all"),
        task=("-m",),
        environment={f"DEEPAGENTS_CODE_{name}": value for name, value in _QUIET_DEEPAGENTS.items()},
        tool="execute",
        signature=b'"execute"',
        package="deepagents-code",
        textual=True,
    ),
    MINI,
)


def installed(peers_folder):
    """Greenroom, the peers that are in `peers_folder/*/bin` or on PATH, and the floors."""
    folders = sorted(peers_folder.glob("*/bin")) if peers_folder else []
    found = [_located(ours, [Path(sys.executable).parent]) for ours in (WORKBENCH, HEADLESS)]
    assert all(found), "The greenroom command is not installed."
    return [*found, *filter(None, (_located(peer, folders) for peer in PEERS)), *FLOORS]


def _located(subject, folders):
    name, *arguments = subject.command
    program = shutil.which(name, path=":".join(map(str, folders))) or shutil.which(name)
    return program and replace(subject, command=(str(Path(program).absolute()), *arguments))


def version(subject):
    python = Path(subject.command[0]).resolve().with_name("python")
    if not python.exists():
        return f"{subject.name} (version unknown)"
    code = (
        "import importlib.metadata as m, platform, sys;"
        "print(sys.argv[1], m.version(sys.argv[1]), f'(Python {platform.python_version()})')"
    )
    return subprocess.check_output([python, "-I", "-c", code, subject.package], text=True).strip()
