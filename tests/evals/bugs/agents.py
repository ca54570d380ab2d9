"""How each agent is started on a task: with its own defaults, but for the limits that both share."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO

COMMAND_SECONDS = 120
REPLY_SECONDS = 3600

_WAITS_FOR_APPROVAL = 3
_DENIAL = "Nobody is here to approve that. Work inside the sandbox."


@dataclass(frozen=True)
class Launch:
    """What an agent's program is run with."""

    program: str
    model: str
    api_base: str
    max_turns: int
    root: Path
    environment: dict[str, str]
    log: IO

    def run(self, *arguments, **variables):
        return subprocess.call(
            [self.program, *arguments],
            cwd=self.root,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
        )


def run_greenroom(launch, task):
    flags = ("run", "--mode", "auto", "--model", launch.model, "--api-base", launch.api_base)
    settings = {
        "GREENROOM_BASH_TIMEOUT": str(COMMAND_SECONDS),
        "GREENROOM_MAX_ITERATIONS": str(launch.max_turns),
        "GREENROOM_MODEL_PARAMETERS": f"{{timeout = {REPLY_SECONDS}}}",
        "GREENROOM_KEEP_WARM": "0",
    }
    status = launch.run(*flags, "--", task, **settings)
    for _ in range(launch.max_turns):
        if status != _WAITS_FOR_APPROVAL:
            break
        status = launch.run(*flags, "--continue", "--deny", _DENIAL, **settings)
    return status


def run_mini(launch, task):
    settings = (
        "mini.yaml",
        f"environment.timeout={COMMAND_SECONDS}",
        f"agent.step_limit={launch.max_turns}",
        f"model.model_kwargs.timeout={REPLY_SECONDS}",
        f"model.model_kwargs.api_base={launch.api_base}",
    )
    flags = ("--yolo", "--exit-immediately", "--cost-limit=0", f"--model={launch.model}", f"--task={task}")
    return launch.run(
        *flags,
        *(f"--config={setting}" for setting in settings),
        MSWEA_CONFIGURED="true",
        MSWEA_COST_TRACKING="ignore_errors",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_OFFLINE_MODE="True",
        LITELLM_MODE="PRODUCTION",
    )


AGENTS = {"greenroom": run_greenroom, "mini": run_mini}
"""By the name of the program."""
