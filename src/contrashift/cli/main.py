"""Runs a command: results to standard output; notes, warnings and any error to standard error."""

import importlib
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields

from contrashift.cli.parser import COMMANDS, build_parser
from contrashift.data.reading.options import ReadOptions
from contrashift.errors import ContrashiftError


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.version:
        print("contrashift", importlib.import_module("importlib.metadata").version("contrashift"))
        return 0
    if arguments.command is None:
        parser.error(f"choose a command: {', '.join(COMMANDS)}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with (
            logged_to_stderr("contrashift", "warning", logging.WARNING),
            logged_to_stderr("contrashift.columns", "note", logging.INFO),
        ):
            options = ReadOptions(
                **{f.name: getattr(arguments, f.name) for f in fields(ReadOptions)}
            )
            pkgutil.resolve_name(arguments.run)(arguments, options)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted; Python must not flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ContrashiftError, OSError, MemoryError) as error:
        reason = "not enough memory" if isinstance(error, MemoryError) else error
        print(f"error: {reason}", file=sys.stderr)
        return 1
    return 0


@contextmanager
def logged_to_stderr(name: str, prefix: str, level: int) -> Iterator[None]:
    log, handler = logging.getLogger(name), logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{prefix}: %(message)s"))
    handler.setLevel(level)
    level_before = log.level
    log.setLevel(min(level, log.getEffectiveLevel()))
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level_before)
