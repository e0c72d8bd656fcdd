"""Make a job's configs and command lines into flat settings, by which runs can be told apart."""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from typing import Any

from trainwatch_widgets.masking import sanitize
from trainwatch_widgets.sources import replies

Setting = tuple[str, str]  # its name and value

_MOST_SETTINGS = 2_000  # of one config, in which a YAML alias may stand for itself
_DEEPEST = 12
_CLASS_KEYS = ("path", "class_path", "name")
_HOLDS_ARGUMENTS = re.compile(r"(?:^|\.)(?:\w*script_args|train_args|app_config|script|command)$")
_FLAG = re.compile(r"--?[A-Za-z]")
_SHELL = re.compile(r"(?i)(?:.*[/\\])?(?:(?:ba|da|z)?sh|cmd)(?:\.exe)?")
_SHELL_OPTION = re.compile(r"--?[\w-]+|/\w|pipefail")
_RUNS_TEXT = re.compile(r"-[a-z]*c|/[cC]")
_ASSIGNMENT = re.compile(r"\+*([A-Za-z_][\w.]*)=(.*)", re.DOTALL)  # as Hydra takes them


def of_config(config: Mapping[str, Any]) -> dict[str, str]:
    """Return such as `controller: FedAvg`, `controller.num_rounds: 5` and `--lr: 0.1`."""
    found: dict[str, str] = {}
    for name, value in islice(_flattened("", dict(dict.items(config)), 0), _MOST_SETTINGS):  # type: ignore[arg-type]
        if value and name != "format_version":
            found[name] = f"{found[name]}, {value}" if found.get(name, value) != value else value
    return found


def of_record(values: Mapping[str, object]) -> dict[str, str]:
    """Return a platform's values as text, without those that are missing. A "command" gives its flags."""
    command = values.get("command")
    given: dict[str, object] = dict(of_command("command", command)) if isinstance(command, str) else {}
    given |= {name: value for name, value in values.items() if name != "command" and value is not None}
    return {name: words for name, value in given.items() if (words := replies.text(str(value)))}


def of_command(name: str, command: str) -> list[Setting]:
    """Return each flag with its values. The program and its script are kept under `name`."""
    return _of_words(name, _split(command))


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # an open quote
        return command.split()


def _without_shell(words: list[str]) -> list[str]:
    """Return the words of the command in such as `bash -c "COMMAND"`. Many platforms start no shell."""
    if words and _SHELL.fullmatch(words[0]):
        for at, option in enumerate(takewhile(_SHELL_OPTION.fullmatch, words[1:-1]), start=1):
            if _RUNS_TEXT.fullmatch(option):
                return [*_split(words[at + 1]), *words[at + 2 :]]
    return words


def _masked(words: list[str]) -> list[str]:
    """Mask a command while it is whole, as only the program tells that its `-p` is a password."""
    command = shlex.join(words)
    return words if (masked := sanitize(command)) == command else _split(masked)


def _of_words(name: str, words: list[str]) -> list[Setting]:
    values: dict[str, list[str]] = {name: []}
    current = name
    for word in _masked(_without_shell(words)):
        awaits_value = current != name and not values[current]
        if _FLAG.match(word):
            current, _, value = word.partition("=")
            values.setdefault(current, []).extend(filter(None, [value]))
        elif not awaits_value and (assignment := _ASSIGNMENT.fullmatch(word)):
            values[assignment[1]] = [assignment[2]]
        elif _is_script(word, values[name]) and not (awaits_value and current.startswith("--")):
            current = name
            values[name].append(word)
        else:
            values[current].append(word)
    return [(key, " ".join(given) or "given") for key, given in values.items() if given or key != name]


def _is_script(word: str, program: list[str]) -> bool:
    """As in `python -u train.py`, where it is not the value of the flag before it."""
    return word.endswith(".py") and bool(program) and not any(one.endswith(".py") for one in program)


def _flattened(name: str, value: object, depth: int) -> Iterator[Setting]:
    """Yield at least one setting, so that counting them bounds the work."""
    if depth > _DEEPEST or not isinstance(value, dict | list) or not value:
        text = _text(value)
        yield from (_HOLDS_ARGUMENTS.search(name) and of_command(name, text)) or [(name, text)]
    elif isinstance(value, dict):
        fields = dict(dict.items(value))  # pyhocon's own lookups raise for a missing key
        if "executor" in fields:
            name, fields = "", {"executor": fields["executor"]}
        elif fields.keys() == {"name", "value"}:  # as Kubernetes lists variables
            fields = {_text(fields["name"]): fields["value"]}
        elif kind := _class_of(name, fields):
            name = str(fields.get("id") or name)
            yield name, kind
            fields = dict(dict.items(fields["args"])) if isinstance(fields.get("args"), dict) else {}
        for key, inner in fields.items():
            yield from _flattened(f"{name}.{key}" if name else str(key), inner, depth + 1)
    elif any(isinstance(item, dict | list) for item in value):
        for item in value:
            yield from _flattened(name, item, depth + 1)
    else:
        words = list(map(_text, value))
        is_command = _HOLDS_ARGUMENTS.search(name) or any(map(_FLAG.match, words))
        yield from _of_words(name, words) if is_command else [(name, ", ".join(words))]


def _class_of(name: str, fields: Mapping[str, object]) -> str | None:
    """Return the short name of a component's class, or None if this is no component."""
    is_component = name and ("args" in fields or "id" in fields)
    given = next((fields[key] for key in _CLASS_KEYS if key in fields), None) if is_component else None
    return given.rpartition(".")[2] if isinstance(given, str) else None


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
