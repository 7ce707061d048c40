"""The README, the manual and the tutorial: their examples, outputs and links.

tests/benchmark runs the examples of own models and explainers.
"""

import copy
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import contrashift
from contrashift.cli.main import main
from contrashift.data.datasets import DATASETS
from contrashift.data.prepare import count
from contrashift.tables import read_table

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/your-data.md").read_text("utf-8")
README = (ROOT / "README.md").read_text("utf-8")
MANUAL = sorted(ROOT.glob("docs/*.md"))
TUTORIAL = ROOT / "docs/tutorial.ipynb"

NUMBER = r"\d+(?:\.\d+)?"
# In a benchmark's table, the time stands before what the method uses.
TIME = rf"{NUMBER}(?= +(?:data only|scores|gradients)$)"


def blocks(language, page=PAGE):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def words_and_numbers(output):
    output = re.sub(TIME, "", output, flags=re.MULTILINE)
    return re.sub(NUMBER, "#", output).split(), [float(n) for n in re.findall(NUMBER, output)]


# Each is a command and the start of its output on ML-100k.
TRANSCRIPTS = dict(
    block.removeprefix("$ ").split("\n", 1)
    for page in MANUAL
    for block in blocks("console", page.read_text("utf-8"))
    if block.startswith("$ contrashift")
)


@pytest.fixture(autouse=True)
def _users_folder(planted, tmp_path, monkeypatch):
    """Ratings, and every block that starts with a file's name."""
    monkeypatch.chdir(tmp_path)
    users = [planted.user_ids[row] for row in planted.users]
    items = [planted.item_ids[row] for row in planted.items]
    frame = pd.DataFrame({"user": users, "item": items, "rating": planted.values})
    frame.to_csv("ratings.csv", index=False)
    Path("asked.csv").write_text("user,item\n42,7\n")
    Path("diary.csv").write_text("item,rating\n50,5\n100,4\n")
    Path("stock.txt").write_text("7\n56\n98\n")
    for block in blocks("yaml") + blocks("python"):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            Path(named[1]).write_text(block)


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands(block, capsys):
    for line in block.splitlines():
        assert main(shlex.split(line)[1:]) == 0
        out, err = capsys.readouterr()
        assert (bool(out), err) == (True, ""), line


@pytest.mark.slow
@pytest.mark.parametrize("command", TRANSCRIPTS)
def test_an_output_is_its_commands(command, real_data, capsys):
    data = str(real_data("ml-100k"))
    assert main([data if word == "ratings.csv" else word for word in command.split()[1:]]) == 0
    words, numbers = words_and_numbers(capsys.readouterr().out)
    shown_words, shown_numbers = words_and_numbers(TRANSCRIPTS[command])
    assert words[: len(shown_words)] == shown_words
    # Another CPU rounds SVD's training differently, which can move a count a little.
    tolerance = 0.03 if " audit " in command else 0
    assert numbers[: len(shown_numbers)] == pytest.approx(shown_numbers, rel=tolerance)


@pytest.mark.slow
def test_the_readmes_commands(capsys):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "def explain(case): return case.ratings\n"
        "def fit(ratings, kept, seed):\n"
        "    x = np.zeros((ratings.n_users, ratings.n_items))\n"
        "    x[ratings.users[kept], ratings.items[kept]] = ratings.values[kept]\n"
        "    return x, x.T @ x\n"
    )
    lines = re.findall(r"^contrashift (.*)", "".join(blocks("sh", README)), re.MULTILINE)
    assert lines
    for line in lines:
        words = shlex.split(line, comments=True)
        if words[0] == "benchmark":
            words += shlex.split("--users 4 --tuning-users 2 --subsets 4 --sizes 1 --threads 1")
        assert main(words) == 0, line
        assert capsys.readouterr().out, line


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    stored = nbformat.read(TUTORIAL, as_version=4)
    fresh = nbclient.NotebookClient(copy.deepcopy(stored), timeout=300).execute()
    for old, new in zip(stored.cells, fresh.cells, strict=True):
        shown, printed = ("".join(o.text for o in c.get("outputs", [])) for c in (old, new))
        assert words_and_numbers(printed) == words_and_numbers(shown), old.source


def test_python(capsys):
    pytest.importorskip("surprise")
    names = {}
    for block in blocks("python"):
        exec(block, names)
    assert capsys.readouterr().out.count("Because you") == 2
    exec(*blocks("python", README), names)
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()} == {"7", "56", "98"}
    assert names["table"].shape == (150, 120)


@pytest.mark.slow
def test_own_data_set_in_the_workflow():
    Path("less.yaml").write_text(
        "methods: [random, contra]\n"
        "completion: {fractions: [0.8], tensors: {datasets: []}, shift: {skip_datasets: [mine]}}"
    )
    tables = [Path(f"results/mine/tables/{name}.csv") for name in ("explanations", "completion")]
    command = [sys.executable, "-m", "snakemake", "-c1", "-s", ROOT / "Snakefile", *tables]
    command += ["--configfile", ROOT / "workflow/presets/smoke.yaml", "less.yaml", "mine.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for table in tables:
        assert set(read_table(table).dropna(subset="value")["dataset"]) == {"mine"}


def test_every_public_name_is_documented():
    assert [name for name in contrashift.__all__ if not re.search(rf"`{name}\b", PAGE)] == []


def test_the_data_sets_counts_are_the_checked_ones(planted):
    page = (ROOT / "docs/data.md").read_text("utf-8")
    counts = {name: dataset.counts for name, dataset in DATASETS.items()}
    for name, (ratings, users, items) in {**counts, "planted": count(planted)}.items():
        assert f"| `{name}` | {ratings:,} | {users:,} | {items:,} |" in page


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, TUTORIAL], ids=lambda p: p.name
)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL if f"](docs/{page.name})" not in README] == []
