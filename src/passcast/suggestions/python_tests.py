"""The calls that a Python test file makes, with their arguments written out."""

import ast
from collections.abc import Iterator

from passcast.grading.frameworks.modules import parse

Values = dict[str, ast.expr]


def calls_with_values(path: str, text: str) -> Iterator[str]:
    """An argument that is a name gets its value from an assignment or from `parametrize`."""
    module = parse(path, text.encode())
    constants = _assigned(module)
    for scope in ast.walk(module):
        if isinstance(scope, ast.FunctionDef):
            values = constants | _assigned(scope)
            for case in list(_cases(scope, constants)) or [{}]:
                yield from _calls(scope, values | case)
    for statement in module.body:  # all that a doctest has
        if isinstance(statement, ast.Expr | ast.Assert):
            yield from _calls(statement, constants)


def _assigned(scope: ast.Module | ast.FunctionDef) -> Values:
    return {
        target.id: statement.value
        for statement in scope.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }


def _cases(test: ast.FunctionDef, constants: Values) -> Iterator[Values]:
    """The parameters' values for each row of `@pytest.mark.parametrize(names, rows)`."""
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[listed, rows, *_]):
                names = [name.strip("()[]' ") for name in ast.unparse(listed).split(",")]
                for row in _items(_value(rows, constants)):
                    values = _items(row) if len(names) > 1 else [row]
                    yield dict(zip(names, values, strict=False))


def _items(node: ast.expr) -> list[ast.expr]:
    """Of a list, a tuple or a `pytest.param`."""
    if isinstance(node, ast.List | ast.Tuple):
        return node.elts
    return node.args if isinstance(node, ast.Call) else []


def _calls(scope: ast.AST, values: Values) -> Iterator[str]:
    for node in ast.walk(scope):
        if isinstance(node, ast.Call):
            arguments = [_value(argument, values) for argument in node.args]
            yield ast.unparse(ast.Call(node.func, arguments, node.keywords))


def _value(node: ast.expr, values: Values) -> ast.expr:
    return values.get(node.id, node) if isinstance(node, ast.Name) else node
