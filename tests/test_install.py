"""The package, installed outside the checkout with nothing but its own dependencies."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
RATINGS = "user,item,rating\nAl,x,1\nAl,y,3\nBo,x,2\n"


def run(*command, cwd):
    hidden = ("PYTHON", "GIT_", "PIP_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(hidden)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(python, *arguments, cwd):
    offline = [
        "--no-index",
        "--no-build-isolation",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    run(sys.executable, "-m", "pip", "--python", python, *arguments, *offline, cwd=cwd)


def link_installed(requirements, site):
    """Stands in for downloading: links our own copies, and those of their requirements."""
    for requirement in map(Requirement, requirements):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        installed = metadata.distribution(requirement.name)
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(installed.locate_file(top))
        link_installed(installed.requires or [], site)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What git would commit of this checkout."""
    copy = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *step, cwd=copy)
    return copy


def new_environment(home):
    """Its Python. A file of ratings lies beside it."""
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    link_installed([*PROJECT["dependencies"], "setuptools"], site)
    (home / "ratings.csv").write_text(RATINGS)
    return home / "bin/python"


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    python = new_environment(home)
    pip(python, "wheel", "--no-deps", repository, cwd=home)
    pip(python, "install", "--no-compile", *home.glob("*.whl"), cwd=home)
    return home


@pytest.mark.slow
def test_from_a_git_url(repository, tmp_path):
    python = new_environment(tmp_path)
    pip(python, "install", "--no-compile", f"git+{repository.as_uri()}", cwd=tmp_path)
    found = run(tmp_path / "bin/contrashift", "inspect", "ratings.csv", "--json", cwd=tmp_path)
    assert json.loads(found)["mean"] == 2
    run(python, "-c", "from contrashift import *", cwd=tmp_path)


@pytest.mark.slow
def test_the_command(installed):
    command = installed / "bin/contrashift"
    assert run(command, "--version", cwd=installed) == f"contrashift {PROJECT['version']}\n"
    (installed / "likes.csv").write_text("user,item,rating\nAl,x,4\nAl,y,5\nBo,x,5\nCy,z,1\n")
    arguments = ["explain", "likes.csv", "--user", "Bo", "--verify", "--json"]
    found = json.loads(run(command, *arguments, cwd=installed))
    assert (found["recommendation"]["item"], found["verified"]["changed"]) == ("y", False)


@pytest.mark.slow
def test_the_library_needs_no_extra(installed):
    program = """
import importlib.util, pathlib, sys
import contrashift
folder = pathlib.Path(contrashift.__file__).parent
assert folder.is_relative_to(sys.prefix) and (folder / "py.typed").exists()
assert not any(map(importlib.util.find_spec, ["torch", "snakemake", "surprise", "seaborn"]))
for name in contrashift.__all__:
    getattr(contrashift, name)
ratings = contrashift.read_ratings("ratings.csv")
print(contrashift.complete(ratings).top_n("Bo")["y"].round(6))
from contrashift.models.registry import train_model
for name, settings in [("svd", {"engine": "surprise"}), ("mlp", {"device": "cuda"})]:
    try:
        train_model(name, ratings, settings)
    except contrashift.InputError as error:
        print(error)
"""
    lines = run(installed / "bin/python", "-c", program, cwd=installed).splitlines()
    assert lines[0] == "4.0"
    assert "contrashift[surprise]" in lines[1]
    assert "contrashift[mlp]" in lines[2]
