"""When a published setting is not to be replaced by a run's."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from contrashift.report.publishing.settings import Setting

Config = Mapping[str, Any]
Tables = Mapping[str, pd.DataFrame]

_SVD_TRAINING = ("epochs", "learning_rate", "regularisation")


def why_keep(
    setting: Setting, published: Tables, config: Config, published_config: Config | None
) -> str | None:
    """`published_config` made the `published` rows, and is None if there are none."""
    if published_config is None:
        return None
    if setting.kind == "completion":
        lost = [n for n, t in published.items() if len(t) > len(setting.tables.get(n, ()))]
        # Its length follows the outcome, not the size of the run.
        lost = [name for name in lost if name != "shift_changes"]
        return f"it has more rows in {', '.join(lost)}" if lost else None
    if setting.kind not in ("study", "variant"):
        return None
    if _retrainings(setting.tables) < _retrainings(published):
        return "it has more users × subsets"
    ours, theirs = _protocol(setting, config), _protocol(setting, published_config)
    differing = [key for key in ours if key in theirs and ours[key] != theirs[key]]
    return f"it was run with other {', '.join(differing)}" if differing else None


def _retrainings(tables: Tables) -> int:
    scores = tables.get("explanations", tables.get("sensitivity_explanations", pd.DataFrame()))
    return int((scores["users"] * scores["subsets"]).max()) if len(scores) else 0


def _protocol(setting: Setting, config: Config) -> dict[str, Any]:
    """What changes a study's meaning, though not the columns that name it."""
    protocol = dict(config.get("protocol", {}))
    for entry in config.get("experiments", ()) if setting.kind == "study" else ():
        named = {"factors": config["svd"]["factors"], "seed": config["seed"], **entry}
        if all(named.get(column, value) == value for column, value in setting.key.items()):
            protocol |= {key: value for key, value in entry.items() if key in protocol}
    if setting.key.get("model") != "mlp":
        protocol |= {key: config.get("svd", {}).get(key) for key in _SVD_TRAINING}
    return protocol | {"sizes": sorted(config.get("sizes", ()))}
