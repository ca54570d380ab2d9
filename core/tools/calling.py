"""Calls and inspects a user's function, and turns its exception into one that a script can catch."""

import asyncio
import builtins
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, get_type_hints

from greenroom.core.errors import ConfigurationError
from greenroom.core.events import Failure
from greenroom.core.text.strings import printable
from greenroom.core.waiting import resolved

T = TypeVar("T")


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function, sync or async, without holding up the event loop."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        result, error = await _in_thread(lambda: function(*args, **kwargs))
        await asyncio.sleep(0)  # What the thread has posted to the loop, such as progress, comes first.
        if error:
            raise error
        return await resolved(result)
    except SystemExit as exit:  # As from argparse or click. It would end the whole program.
        raise RuntimeError(f"The function tried to exit, with {exit.code!r}.") from exit


def _in_thread(work: Callable[[], Any]) -> asyncio.Future[tuple[Any, BaseException | None]]:
    """Start the work in a new thread. The future gives its result and its exception.

    No pool is used: work that outlives its time limit must not block other work, or the program's end.
    """
    outcome: Future[tuple[Any, BaseException | None]] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result((work(), None))
            except BaseException as error:  # As a value, since a future that is given StopIteration hangs.
                outcome.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="tool", daemon=True).start()
    return asyncio.wrap_future(outcome)


def run_outside_loop(method: Callable[..., Coroutine[Any, Any, T]], /, *args: Any, **kwargs: Any) -> T:
    """`asyncio.run`, for the `_sync` twin of a method."""
    if _loop_is_running():
        raise RuntimeError(
            f"An event loop runs here, as in a notebook. Write `await {method.__name__}(...)` "
            f"in place of {method.__name__}_sync."
        )
    return asyncio.run(method(*args, **kwargs))


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def failure(error: Exception) -> Failure:
    """Describe an exception by its nearest built-in class, which is what a script can catch."""
    while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    kind = next(kind for kind in type(error).__mro__ if getattr(builtins, kind.__name__, None) is kind)
    message: object = error
    if isinstance(error, KeyError) and len(error.args) == 1:
        message = error.args[0]  # Its own text would be in quotes.
    return Failure(kind.__name__, printable(str(message)) or type(error).__name__)


def _definition(function: Callable[..., Any]) -> Any:
    """The object that holds the docstring and the annotations of a function, a partial or an object with `__call__`."""
    function = getattr(function, "func", function)
    if inspect.isroutine(function) or inspect.isclass(function):
        return function
    return type(function).__call__


def annotations(function: Callable[..., Any]) -> dict[str, Any]:
    """The type hints of any callable, resolved."""
    return get_type_hints(_definition(function), include_extras=True)


def summary(function: Callable[..., Any]) -> str:
    """The docstring of any callable, without its indent."""
    source = _definition(function)
    return inspect.cleandoc(source.__doc__ or getattr(function, "func", function).__doc__ or "")


def check_takes_one(function: object, option: str, what: str) -> None:
    """Raise unless this is a function that can be called with one argument."""
    if not callable(function):
        raise ConfigurationError(f"{option} takes functions, and {function!r} is none.")
    try:
        inspect.signature(function).bind(None)
    except ValueError:
        return  # Some built-in functions have no signature.
    except TypeError:
        name = getattr(function, "__qualname__", function)
        raise ConfigurationError(f"{option}: {name} must take one argument, {what}.") from None
