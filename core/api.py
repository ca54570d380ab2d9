"""The public names, which are imported from `greenroom.core`."""

from greenroom.core import events
from greenroom.core.agent.agent import CodeActAgent
from greenroom.core.agent.config.guardrails import Blocked, block_words, limit_length, redact_secrets
from greenroom.core.agent.config.hooks import AgentCall, ModelCall, ToolCall
from greenroom.core.agent.run import Outcome
from greenroom.core.agent.workspace_history import RewindConflict
from greenroom.core.approval import (
    ApprovalRequest,
    Ask,
    CallResult,
    Decision,
    FileChange,
    LineComment,
    PendingCall,
)
from greenroom.core.errors import ConfigurationError, GreenroomError, SessionError
from greenroom.core.events import Failure
from greenroom.core.mcp.toolset import McpToolset
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import (
    Completion,
    ContextOverflow,
    Delta,
    Message,
    Model,
    ModelError,
    ModelRequest,
    ToolsRefused,
)
from greenroom.core.models.scripted import ScriptedModel
from greenroom.core.pictures.loading import load_picture
from greenroom.core.pictures.picture import Picture, PictureError
from greenroom.core.question import Question
from greenroom.core.runtime.code_tool import MontyPythonCodeTool
from greenroom.core.runtime.execution import Execution
from greenroom.core.runtime.executors import OneShotExecutor, ReplExecutor
from greenroom.core.runtime.grants import Grants, Limits, Mount
from greenroom.core.runtime.monty import MontyRuntime
from greenroom.core.runtime.narrowing import ExecutionPolicy
from greenroom.core.runtime.runtime import (
    Call,
    Capabilities,
    CodeRuntime,
    Completed,
    Interpreter,
    InterpreterLost,
    Outside,
    Raised,
    Step,
    Variables,
    call_tool_lines,
)
from greenroom.core.session.saved_versions import SavedVersion
from greenroom.core.session.session import Session
from greenroom.core.session.store import SessionInfo, SessionStore
from greenroom.core.tools.context import ToolContext
from greenroom.core.tools.function import tool
from greenroom.core.tools.questions import QuestionToolset
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Toolbox, Toolset
from greenroom.core.workspace.conventions import Conventions
from greenroom.core.workspace.toolset import DevToolset
from greenroom.core.workspace.workspace import Workspace

__all__ = [
    "AgentCall",
    "ApprovalRequest",
    "Ask",
    "Blocked",
    "Call",
    "CallResult",
    "Capabilities",
    "CodeActAgent",
    "CodeRuntime",
    "Completed",
    "Completion",
    "ConfigurationError",
    "ContextOverflow",
    "Conventions",
    "Decision",
    "Delta",
    "DevToolset",
    "Execution",
    "ExecutionPolicy",
    "Failure",
    "FileChange",
    "Grants",
    "GreenroomError",
    "Interpreter",
    "InterpreterLost",
    "Limits",
    "LineComment",
    "LiteLLMModel",
    "McpToolset",
    "Message",
    "Model",
    "ModelCall",
    "ModelError",
    "ModelRequest",
    "MontyPythonCodeTool",
    "MontyRuntime",
    "Mount",
    "OneShotExecutor",
    "Outcome",
    "Outside",
    "PendingCall",
    "Picture",
    "PictureError",
    "Question",
    "QuestionToolset",
    "Raised",
    "ReplExecutor",
    "RewindConflict",
    "SavedVersion",
    "ScriptedModel",
    "Session",
    "SessionError",
    "SessionInfo",
    "SessionStore",
    "Step",
    "Tool",
    "ToolCall",
    "ToolContext",
    "Toolbox",
    "ToolsRefused",
    "Toolset",
    "Variables",
    "Workspace",
    "block_words",
    "call_tool_lines",
    "events",
    "limit_length",
    "load_picture",
    "redact_secrets",
    "tool",
]
