"""The part of a file that one of its plugins depends on, so that editing a condition retrains no method."""

import ast
import copy
from collections.abc import Callable, Iterable, Mapping, Sequence

_DOORS = ("register", "condition", "scenario", "metric")
_LABELS = ("title", "group", "fidelity", "citation", "about")  # They change no result.


def code_for(tree: ast.Module, name: str, is_library: Callable[[ast.stmt], bool]) -> ast.Module:
    """`tree` without what serves only other plugins than that defined as `name`.

    Labels go too, and so do the arguments of `run`, which each run's key holds where they matter.
    """
    statements = [part for statement in copy.deepcopy(tree).body for part in _one_name_each(statement)]
    api = _public_names(statements)
    plugins = [statement for statement in statements if _doors(statement, api)]
    for door in (door for statement in plugins for door in _doors(statement, api)):
        door.keywords = [keyword for keyword in door.keywords if keyword.arg not in _LABELS]
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Call) and api.get(ast.unparse(node.func)) == "run":
            node.args = [argument for argument in node.args if _may_act(argument)]
            node.keywords = [keyword for keyword in node.keywords if _may_act(keyword)]
    others = [statement for statement in plugins if name not in _defined(statement)]
    if len(others) < len(plugins) and not any(map(_looks_up, ast.walk(tree))):
        theirs = _needed(others, statements)
        rest = [s for s in statements if not (_defined(s) and (s in theirs or is_library(s)))]
        kept = _needed(rest + [s for s in plugins if s not in others], statements)
        statements = [statement for statement in statements if statement in kept]
    libraries = sorted(filter(is_library, statements), key=ast.unparse)
    return ast.Module([*libraries, *(s for s in statements if s not in libraries)], [])


def _looks_up(node: ast.AST) -> bool:
    """Whether it can reach names that the code does not spell."""
    match node:
        case (
            ast.Name(id="globals" | "eval" | "exec") | ast.Attribute(value=ast.Name(id="sys"), attr="modules")
        ):
            return True
    return False


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _public_names(statements: Iterable[ast.stmt]) -> dict[str, str]:
    """Our doors and `run`, each under the spelling that the file's imports give it."""
    spelt: dict[str, str] = {}
    for statement in statements:
        match statement:
            case ast.Import(names=[ast.alias(name="benchmark", asname=alias)]):
                spelt |= {f"{alias or 'benchmark'}.{name}": name for name in (*_DOORS, "run")}
            case ast.ImportFrom(module="benchmark", names=[ast.alias(name=name, asname=alias)], level=0):
                spelt[alias or name] = name
    return spelt


def _doors(statement: ast.stmt, api: Mapping[str, str]) -> list[ast.Call]:
    calls = (each for each in getattr(statement, "decorator_list", ()) if isinstance(each, ast.Call))
    return [call for call in calls if api.get(ast.unparse(call.func)) in _DOORS]


def _may_act(argument: ast.AST) -> bool:
    return any(isinstance(node, ast.Call | ast.NamedExpr) for node in ast.walk(argument))


def _defined(statement: ast.stmt) -> set[str]:
    """The names that a statement does nothing but define."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
        case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]) if alias.name != "*":
            return {alias.asname or alias.name.partition(".")[0]}
    return set()


def _needed(roots: Iterable[ast.stmt], statements: Sequence[ast.stmt]) -> set[ast.stmt]:
    needed, pending = set(), list(roots)
    while pending:
        if (statement := pending.pop()) not in needed:
            needed.add(statement)
            used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            pending += [other for other in statements if _defined(other) & used]
    return needed
