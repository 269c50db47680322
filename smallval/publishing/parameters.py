"""Parameters: declared in a cell or a signature, and converted from command-line text."""

import ast
import difflib
import inspect
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from smallval.teaching import parse_bool, parse_list

SAMPLE_SIZE_PARAMETERS = ("n", "sizes", "pilot", "class_sizes")
MAX_SAMPLE_SIZE = 10_000  # Leave-one-out and the kernel methods store n by n matrices.
MAX_COUNT = 100_000  # Of features, replicates or anything else, unless the default is near it.
_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


class Parameter(NamedTuple):
    default: Any
    help: str = ""


def parse_parameters_cell(source: str) -> dict[str, Parameter]:
    """Parse `name = literal` lines. A comment beside or above a line is its help text."""
    lines = source.splitlines()
    parameters = {}
    for node in ast.parse(source).body:
        if not isinstance(node, ast.Assign):
            raise ValueError(f"a parameters cell must only assign; got {ast.unparse(node)!r}")
        last_line = lines[(node.end_lineno or node.lineno) - 1]
        inline_comment = last_line.encode()[node.end_col_offset :].decode()  # Offsets count bytes.
        previous_line = lines[node.lineno - 2] if node.lineno > 1 else ""
        comment = inline_comment or (previous_line if previous_line.startswith("#") else "")
        default = ast.literal_eval(node.value)
        parameters[ast.unparse(node.targets[0])] = Parameter(default, comment.strip("# "))
    return parameters


def get_keyword_parameters(
    function: Callable[..., Any], *, skip: Collection[str]
) -> dict[str, Parameter]:
    """Return the arguments of `function` that have defaults, except those in `skip`."""
    return {
        name: Parameter(argument.default)
        for name, argument in inspect.signature(function).parameters.items()
        if name not in skip and argument.default is not argument.empty
    }


def parse_values(
    pairs: Iterable[Iterable[str]], parameters: Mapping[str, Parameter]
) -> dict[str, Any]:
    """Convert (name, text) pairs to values with the types of the defaults in `parameters`."""
    values = {}
    for name, text in pairs:
        if name not in parameters:
            matches = difflib.get_close_matches(name, parameters, n=1)
            hint = (
                f"did you mean {matches[0]!r}?"
                if matches
                else f"choose from {', '.join(parameters)}"
            )
            raise ValueError(f"unknown parameter {name!r}: {hint}")
        values[name] = _convert_value(name, text, parameters[name].default)
    return values


def _convert_value(name: str, text: str, default: Any) -> Any:
    if isinstance(default, list | tuple | range):
        items = parse_list(text, str)
        if default and not items:
            raise ValueError(f"parameter {name!r} must have at least one value; got {text!r}")
        return [_convert_value(name, item, default[0] if default else None) for item in items]
    if default is None:  # There is no type to follow, so infer one from the text.
        if "," in text or text.startswith("["):
            return _convert_value(name, text, [])
        try:
            return ast.literal_eval(text)
        except ValueError, SyntaxError:
            return text
    try:
        value = parse_bool(text) if isinstance(default, bool) else type(default)(text)
        if isinstance(value, float) and math.isnan(value):
            raise ValueError
    except ValueError:
        expected = _TYPE_NAMES[type(default)]
        raise ValueError(f"parameter {name!r} must be {expected}; got {text!r}") from None
    if name == "seed" and value < 0:
        raise ValueError(f"parameter 'seed' must be non-negative; got {value}")
    if type(default) is int and name != "seed":
        limit = MAX_SAMPLE_SIZE if name in SAMPLE_SIZE_PARAMETERS else max(MAX_COUNT, 10 * default)
        if value > limit:
            raise ValueError(f"parameter {name!r} must be at most {limit:,}; got {value:,}")
    return value
