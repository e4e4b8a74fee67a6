"""The container: a skops archive with a manifest, in which this package's classes go by their bare names."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from bayesreduce import __version__
from bayesreduce.io.limits import MAX_FILE_BYTES, check_size
from bayesreduce.io.models.renamed import with_current_names
from bayesreduce.io.models.trust import PACKAGE, is_own, own_module

FORMAT_VERSION = 3
_MANIFEST, _SCHEMA = "bayesreduce.json", "schema.json"

Node = dict[str, Any]


def to_file(content: bytes) -> bytes:
    """What is written for an archive that skops made."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        schema = json.loads(archive.read(_SCHEMA), object_hook=_without_module_path)
        return with_schema(archive, schema)


def readable_schema(archive: zipfile.ZipFile) -> Node:
    """The description of the objects in a file of any version, with today's module paths."""
    return json.loads(
        archive.read(_SCHEMA), object_hook=lambda node: _with_module_path(_with_true_keys(node))
    )


def with_schema(archive: zipfile.ZipFile, schema: Node) -> bytes:
    """A copy of the archive with this schema, and today's manifest."""
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as copy:
        copy.writestr(_SCHEMA, json.dumps(schema), zipfile.ZIP_DEFLATED, 1)
        copy.writestr(_MANIFEST, json.dumps({"format_version": FORMAT_VERSION, "written_by": __version__}))
        for name in archive.namelist():
            if name not in (_SCHEMA, _MANIFEST):
                copy.writestr(name, archive.read(name))
    return result.getvalue()


def _own_module(node: Node) -> str | None:
    module = node.get("__module__")
    return own_module(node["__class__"]) if isinstance(module, str) and is_own(module) else None


def _without_module_path(node: Node) -> Node:
    module = _own_module(node)
    return node | {"__module__": PACKAGE} if module and module == node["__module__"] else node


def _with_module_path(node: Node) -> Node:
    if node.get("__module__") == PACKAGE:
        node = with_current_names(node)
    return node | {"__module__": module} if (module := _own_module(node)) else node


def _with_true_keys(node: Node) -> Node:
    """skops rebuilds a key as ``type(text)``, and ``bool("false")`` is True; ``bool("")`` is not."""
    if node.get("__loader__") != "DictNode" or "false" not in node["content"]:
        return node
    entries = zip(node["key_types"]["content"], node["content"].items(), strict=True)
    content = {
        "" if key == "false" and kind["__class__"] in ("bool", "bool_") else key: value
        for kind, (key, value) in entries
    }
    return node | {"content": content}


def read_checked(path: Path) -> tuple[bytes, int]:
    """The file's content and format version, once it is known to be a whole model file that can be read."""
    check_size(path.stat().st_size, MAX_FILE_BYTES, str(path))
    foreign = ValueError(f"{path} is not a bayesreduce model file. Those come from save or from fit --out.")
    with path.open("rb") as stream:
        if not b"PK\3\4".startswith(stream.read(4)):
            raise foreign
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), MAX_FILE_BYTES, str(path))
            if broken := archive.testzip():
                raise zipfile.BadZipFile(f"bad checksum in {broken}")
            manifest = archive.read(_MANIFEST) if _MANIFEST in archive.namelist() else None
        if manifest is not None:
            version = int(json.loads(manifest)["format_version"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path} is truncated or damaged ({error}). Copy or save it again.") from error
    if manifest is None:
        raise foreign
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than the version {FORMAT_VERSION} that "
            f"bayesreduce {__version__} reads. Upgrade bayesreduce."
        )
    return content, version
