"""Text that PyTorch evaluates, or pastes into the Python that it generates."""

import ast
import re
from collections.abc import Callable, Iterable
from typing import NoReturn

from pt2c.errors import Error

_SIZE_FUNCTIONS = re.compile(
    "Integer|Rational|Add|Mul|Pow|Abs|Min|Max|Mod|floor|ceiling|Piecewise|ExprCondPair"
    "|And|Or|Not|Xor|ITE|Eq|Ne|Lt|Le|Gt|Ge|Equality|Unequality|(Strict)?(Less|Greater)Than"
    "|(Floor|Clean|Ceil|FloatTrue|IntTrue)Div|(Ceil|Floor|Trunc|Round)ToInt|(Trunc)?ToFloat"
    "|PythonMod|ModularIndexing|Where|LShift|RShift|PowByNatural|FloatPow|RoundDecimal|Identity"
    r"|IsNonOverlappingAndDenseIndicator|(OpaqueUnary|Bitwise)Fn_\w+"
)
_GUARD_FUNCTIONS = re.compile(
    r"math\.[a-z]\w*|torch\._?sym_[a-z0-9]+|abs|bool|float|int|len|max|min|round"
    "|IsNonOverlappingAndDenseIndicator|cast_symbool_to_symint_guardless"
)
_TENSOR_METHODS = {"size", "stride", "storage_offset", "dim", "ndimension", "numel", "item"}


def refuse(part: str, why: str) -> NoReturn:
    raise Error(
        f"PyTorch could run code from the archive's {part}: {why}",
        "if you trust the archive, give --trust, or trust=True in Python",
    )


def _excerpt(text: object) -> str:
    return f"`{str(text)[:200]}`"


def _is_quotable(text: object) -> bool:
    return isinstance(text, str) and text.isprintable() and not set(text) & set("'\"\\")


def require_quotable(text: object, part: str) -> None:
    """For text that PyTorch puts between quotes without escaping it."""
    if not _is_quotable(text):
        refuse(part, f"{_excerpt(text)} has a quote, a backslash or a control character")


def require_identifier(text: object, part: str) -> None:
    if not isinstance(text, str) or not text.isidentifier():
        refuse(part, f"{_excerpt(text)} is no plain name")


def _operands(node: ast.expr) -> Iterable[ast.expr] | None:
    """Those of a number or of an operator. None for anything else."""
    match node:
        case ast.Constant(int() | float() | None):
            return ()
        case ast.BinOp() | ast.UnaryOp() | ast.BoolOp() | ast.Compare() | ast.IfExp() | ast.Tuple():
            return (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    return None


def _size_operands(node: ast.expr) -> Iterable[ast.expr] | None:
    # Any other function of SymPy would evaluate a string that it is given.
    match node:
        case ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))], flags) if name.isidentifier():
            return (flag.value for flag in flags)
        case ast.Call(ast.Name("Float"), [ast.Constant(str(digits))], flags):
            return (flag.value for flag in flags) if re.fullmatch(r"[-+.e0-9]+", digits) else None
        case ast.Call(ast.Name(function), arguments, []) if _SIZE_FUNCTIONS.fullmatch(function):
            return arguments
        case ast.Name(name) if re.fullmatch("[a-z]+[0-9]+|true|false|nan|z?oo|int_oo", name):
            return ()
    return _operands(node)


def _is_part_of_input(node: ast.expr) -> bool:
    """Such as `L['batch'].masks[0].size()[1]`."""
    while True:
        match node:
            case ast.Subscript(whole, ast.Constant(key)) if type(key) is int or _is_quotable(key):
                node = whole
            case ast.Attribute(whole, name) if not name.startswith("__"):
                node = whole
            case ast.Call(ast.Attribute(whole, method), [], []) if method in _TENSOR_METHODS:
                node = whole
            case _:
                return isinstance(node, ast.Name) and node.id == "L"


def _guard_operands(node: ast.expr) -> Iterable[ast.expr] | None:
    match node:
        case ast.Call(function, arguments, []) if _GUARD_FUNCTIONS.fullmatch(ast.unparse(function)):
            return arguments
        case ast.Name("inf" | "nan") | ast.Attribute(ast.Name("math"), "inf" | "nan"):
            return ()
        case ast.Constant(str(text)) if _is_quotable(text):
            return ()
        case ast.List(items):
            return items
    return () if _is_part_of_input(node) else _operands(node)


def _require_made_of(
    operands: Callable[[ast.expr], Iterable[ast.expr] | None], text: str, part: str
) -> None:
    # With a comment or a second line, the text could mean something else where it is pasted.
    if not text.isprintable() or set(text) & set('#"\\'):
        refuse(part, f"{_excerpt(text)} is no plain expression")
    try:
        pending = [ast.parse(text, mode="eval").body]
    except (SyntaxError, RecursionError):
        refuse(part, f"{_excerpt(text)} is no plain expression")
    for node in pending:
        if (inner := operands(node)) is None:
            refuse(part, f"{_excerpt(ast.unparse(node))} is no arithmetic on sizes")
        pending.extend(inner)


def require_plain_size(text: str) -> None:
    _require_made_of(_size_operands, text, "size expressions")


def require_plain_guard(text: str) -> None:
    _require_made_of(_guard_operands, text, "guards")
