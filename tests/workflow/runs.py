"""Runs Snakemake as a user does, in a folder of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]

TINY = {
    "name": "tiny",
    "experiments": [{"dataset": "planted", "model": "svd"}],
    "users": 3,
    "tuning_users": 2,
    "subsets": 4,
    "sizes": [1, 2],
    "methods": ["contra", "random"],
    "svd": {"learning_rate": 0.03},
    # With so few subsets, only large ones change any recommendation and so give M_contra a value.
    "protocol": {"placebos": 1, "removed_fraction": 0.5},
    "tuning": {"svd": {"gamma": [1], "target": [1]}},
    "completion": {"datasets": []},
    "device": "cpu",
}

# It only ends a test that hangs.
_PATIENCE_SECONDS = 1800


@dataclass(frozen=True)
class Run:
    folder: Path
    config: dict
    checkout: Path = ROOT
    flags: tuple = ("--cores=1",)
    environment: dict = field(default_factory=lambda: dict(os.environ))
    python: Path = Path(sys.executable)

    @property
    def results(self):
        return self.folder / "results" / self.config["name"]

    def configured(self, **changes):
        return replace(self, config=self.config | changes)

    def copied_to(self, folder):
        return replace(self, folder=shutil.copytree(self.folder, folder))

    def command(self, *arguments):
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = self.folder.with_name(f"{self.folder.name}.json")
        settings.write_text(json.dumps(self.config))
        places = [f"--snakefile={self.checkout / 'Snakefile'}", f"--directory={self.folder}"]
        snakemake = [self.python, "-m", "snakemake", *map(str, arguments)]
        return [*snakemake, *places, f"--configfile={settings}", *self.flags]

    def attempt(self, *arguments, within=()):
        """`within` is a command that runs the rest of its arguments."""
        return subprocess.run(
            [*within, *self.command(*arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_PATIENCE_SECONDS,
            **self._surroundings(),
        )

    def finish(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout

    def would_run(self, *arguments):
        """The number of jobs of each rule."""
        output = self.finish(*arguments, "--dry-run", "--quiet", "rules")
        counts = {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}
        assert counts or "Nothing to be done" in output, output
        return {rule: count for rule, count in counts.items() if rule != "total"}

    @contextmanager
    def started(self, *arguments):
        """Snakemake in the background. Leaving the block is a `kill -9` of it and its steps."""
        command = self.command(*arguments)
        with self.log.open("w") as log:
            process = subprocess.Popen(
                command, stdout=log, stderr=log, start_new_session=True, **self._surroundings()
            )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @property
    def log(self):
        return self.folder.with_name(f"{self.folder.name}.log")

    def wait_for(self, process, condition, what):
        def happened():
            assert process.poll() is None, self.log.read_text()[-6000:]
            return condition()

        return wait_until(happened, what)

    def stored(self):
        """The models and every kind of retraining, with the times at which they were written."""
        patterns = ("models/*/*/model.npz", "*/*/*/outcomes/**/*.npz")
        found = (path for pattern in patterns for path in self.results.glob(pattern))
        return {path: path.stat().st_mtime_ns for path in found}

    def shards(self):
        """Each shard of retrainings, with the time at which it was written."""
        found = self.results.glob("models/*/*/outcomes/*/*.npz")
        return {path: path.stat().st_mtime_ns for path in sorted(found)}

    def _surroundings(self):
        own = ("PYTHONPATH", "CONTRASHIFT_DATA")
        environment = {key: value for key, value in self.environment.items() if key not in own}
        return {"cwd": self.folder.parent, "env": environment, "text": True}


def wait_until(condition, what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def assert_same_tables(run, reference, pattern="tables/*.csv"):
    """Every table of `run`, to the last digit, but for measured times, which claims quote too."""
    paths = [path for path in sorted(run.results.glob(pattern)) if path.name != "claims.csv"]
    assert {"explanations.csv", "user_scores.csv", "controls.csv"} <= {path.name for path in paths}
    for path in (path for path in paths if path.name == "explanations.csv"):
        m_contra = pd.read_csv(path).query("metric == 'm_contra'")["value"]
        assert m_contra.notna().all() and m_contra.nunique() > 1
    for path in paths:
        expected = reference.results / path.relative_to(run.results)
        pd.testing.assert_frame_equal(_untimed(path), _untimed(expected), obj=path.name)


def _untimed(path):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table[[name for name in table.columns if "seconds" not in name]]
