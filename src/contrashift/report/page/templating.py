"""Fills the templates of every page. Whatever reaches HTML is escaped."""

import functools
import json
import re
from typing import Any

import jinja2

from contrashift.report.names import data_in_words, dataset_label, method_label, model_label


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("contrashift.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
    for label in (data_in_words, dataset_label, method_label, model_label):
        environment.filters[label.__name__] = label
    environment.filters["md"] = lambda text: re.sub(r"([\\`*|<>]|(?<!\w)_|_(?!\w))", r"\\\1", text)
    return environment
