"""How much there is to know: lines of code, and the modules and named numbers on a default fit's way."""

import ast
import io
import sys
import threading
import tokenize
from pathlib import Path

import bayesreduce

ROOT = Path(bayesreduce.__file__).parent
NOT_CODE = {
    tokenize.COMMENT,
    tokenize.NL,
    tokenize.NEWLINE,
    tokenize.INDENT,
    tokenize.DEDENT,
    tokenize.ENDMARKER,
}


def lines_of_code(path):
    """Without docstrings, comments and empty lines."""
    source, lines = path.read_text(), set()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type not in NOT_CODE:
            lines.update(range(token.start[0], token.end[0] + 1))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            lines -= set(range(node.lineno, node.end_lineno + 1))
    return len(lines)


def named_numbers(path):
    """Upper-case names, and fields of a settings class, whose values hold a number."""
    body = ast.parse(path.read_text()).body
    fields = [field for node in body if getattr(node, "name", "") == "Settings" for field in node.body]
    names = []
    for node in body + fields:
        value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
        if value and any(type(getattr(part, "value", None)) in (int, float) for part in ast.walk(value)):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            own = [part.id for part in ast.walk(target) if isinstance(part, ast.Name)]
            names += [name for name in own if name.isupper() or node in fields]
    return names


def modules_of_a_fit():
    """Those in which a function runs during a fit on wine, and any file of settings beside them."""
    X, y = bayesreduce.datasets.load("wine")
    bayesreduce.BPF(random_state=0).fit(X, y)  # imports and compiles
    files = set()

    def record(frame, event, argument):
        files.add(Path(frame.f_code.co_filename))

    threading.setprofile(record), sys.setprofile(record)
    bayesreduce.BPF(random_state=0).fit(X, y)
    sys.setprofile(None)
    own = {path for path in files if ROOT in path.parents}
    return sorted(own | {found for path in own for found in path.parent.glob("settings.py")})


if __name__ == "__main__":
    import bayesreduce.datasets

    modules = modules_of_a_fit()
    for path in modules:
        print(f"{path.relative_to(ROOT)!s:36}", *named_numbers(path))
    print(f"lines of code: {sum(map(lines_of_code, ROOT.rglob('*.py'))):,}")
    print(f"modules: {len(modules)}; named numbers: {sum(len(named_numbers(path)) for path in modules)}")
