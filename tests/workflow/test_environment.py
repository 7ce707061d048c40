"""A run gets the optional packages that its settings need, and the default run needs none."""

import shlex
import subprocess
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.utils import canonicalize_name

from planning import environment
from planning.config import complete_config
from planning.plan import Plan
from tests.test_install import link_installed
from tests.workflow.runs import ROOT, TINY, Run

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = ROOT / "envs/requirements.txt"


@pytest.fixture
def require(tmp_path, monkeypatch):
    """Checks a job of the overlay's first experiment, where no optional package is installed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CONTRASHIFT_INSTALL", raising=False)
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    Path("mine.py").write_text("def f(*given):\n    from torch import nn\nraise SystemExit")

    def check(overlay):
        config = {"experiments": [{"dataset": "planted", "model": "svd"}], **overlay}
        complete_config(config)
        plan = Plan(config)
        wildcards = {"dataset": "planted", "study": plan.experiments[0].key}
        job = SimpleNamespace(rule=SimpleNamespace(name="tune"), wildcards=wildcards)
        environment.require_packages(plan, [job])

    return check


def on(model, **entry):
    return {"experiments": [{"dataset": "planted", "model": model, **entry}]}


@pytest.mark.parametrize(
    ("overlay", "cause", "packages"),
    [
        ({"methods": ["lxr-lead"]}, "the method lxr-lead", ["torch"]),
        (on("mlp") | {"device": "cuda"}, "device: cuda", ["torch", "triton"]),
        ({"svd": {"engine": "surprise"}}, "svd.engine", ["scikit-surprise"]),
        (on("my") | {"models": {"my": "mine.py:f"}}, "mine.py", ["torch"]),
        ({"explainers": {"my": {"function": "mine.py:f"}}}, "mine.py", ["torch"]),
    ],
)
def test_the_error_names_the_setting_and_make_runs_its_command(
    require, monkeypatch, overlay, cause, packages
):
    with pytest.raises(SystemExit, match=cause) as error:
        require(overlay)
    command = shlex.split(str(error.value).splitlines()[-1])
    assert command[1:] == ["-m", "pip", "install", "--constraint", str(PINS), *packages]

    ran = []
    monkeypatch.setenv("CONTRASHIFT_INSTALL", "1")
    monkeypatch.setattr(subprocess, "run", lambda c: ran.append(c) or SimpleNamespace(returncode=0))
    require(overlay)
    assert ran == [[*command, "--quiet"]]


def test_a_setting_that_no_job_uses_needs_nothing(require):
    require(on("svd", skip_methods=["lxr"]) | {"methods": ["contra", "lxr"], "device": "cuda"})


@pytest.mark.slow
def test_both_papers_run_on_the_extra_reproduce_alone_and_all_of_it_is_pinned(tmp_path):
    venv.create(home := tmp_path / "venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    link_installed(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["reproduce"], site)
    installed = {canonicalize_name(each.name) for each in metadata.distributions(path=[str(site)])}
    pinned = {canonicalize_name(line.partition("==")[0]) for line in PINS.read_text().splitlines()}
    assert "snakemake" in installed and installed <= pinned
    assert not installed & {"torch", "triton", "scikit-surprise", "pytest", "ruff", "mypy"}
    small = {"fractions": [0.8], "repeats": 2, "svd_factors": 4, "puresvd_rank": 4}
    run = Run(tmp_path / "run", TINY, python=home / "bin/python").configured(
        **on("mlp-smooth", further=False, allow_noise=True, removed_may_return=True),
        methods=["contra", "influence"],
        mlp={"max_epochs": 2},
        completion=small | {"datasets": ["planted"], "shift": {"max_users": 1}},
    )

    assert "The report: results/tiny/report.html" in run.finish()

    refused = run.configured(methods=["contra", "lxr"]).attempt()
    assert refused.returncode != 0 and "the method lxr needs torch" in refused.stdout
    assert "steps done" not in refused.stdout
