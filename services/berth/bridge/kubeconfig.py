"""Finds a cluster and its credentials where kubectl would."""

import os
from pathlib import Path
from typing import NamedTuple

import yaml

from berth.model.codec import Schema, convert
from berth.model.errors import BadInputError

HOME_KUBECONFIG = "~/.kube/config"


class _Choice(Schema, frozen=True):
    namespace: str = ""


class _Context(Schema, frozen=True):
    name: str
    context: _Choice = _Choice()


class _Named(Schema, frozen=True):
    name: str


class _File(Schema, frozen=True, rename="kebab"):
    current_context: str = ""
    contexts: tuple[_Context, ...] = ()
    # The client library reads these, and takes their names for granted.
    clusters: tuple[_Named, ...] = ()
    users: tuple[_Named, ...] = ()


class Kubeconfig(NamedTuple):
    """With no `files`, it stands for the service account of the pod that berth runs in."""

    files: tuple[str, ...] = ()
    context: str = ""
    namespace: str = "default"

    def __str__(self) -> str:
        return ", ".join(self.files) or "the pod's service account"


def find_kubeconfig(path: str | None, context: str | None) -> Kubeconfig:
    """Of several files, the first to say a thing has its way. The client library would let the last."""
    named = (os.environ.get("KUBECONFIG") or HOME_KUBECONFIG).split(os.pathsep)
    files = [Path(each).expanduser() for each in ([path] if path else named) if each]
    if not path and not (files := [file for file in files if file.exists()]):
        if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
            return Kubeconfig()
        raise BadInputError(f"there is no kubeconfig at {', '.join(named)}: give --kubeconfig")
    read = {str(file): content for file in files if (content := _read(file))}
    origin = ", ".join(map(str, files))
    context = context or next((each.current_context for each in read.values() if each.current_context), "")
    if not context:
        raise BadInputError(f"{origin}: there is no current context; give --context")
    for candidate in (each for content in read.values() for each in content.contexts):
        if candidate.name == context:
            return Kubeconfig(tuple(read), context, candidate.context.namespace or "default")
    raise BadInputError(f"{origin}: there is no context {context}")


def _read(file: Path) -> _File | None:
    """A parser's complaint is not passed on, since it quotes the line, which may hold a token."""
    try:
        document = yaml.safe_load(file.read_bytes())
        return None if document is None else convert(document, _File)
    except OSError as error:
        raise BadInputError(f"{file}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise BadInputError(f"{file}: {f'line {mark.line + 1}: ' if mark else ''}not a kubeconfig") from None
