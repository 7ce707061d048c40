from pathlib import Path

import pytest

from contrashift.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, planted):
    """Runs a command line beside the files given as keywords; gives status, output and errors."""
    monkeypatch.chdir(tmp_path)
    rows = zip(planted.users, planted.items, planted.values, strict=True)
    Path("planted").write_text(
        "user,item,rating\n"
        + "".join(f"{planted.user_ids[u]},{planted.item_ids[i]},{r}\n" for u, i, r in rows)
    )

    def run_command(line, **files):
        for name, text in files.items():
            Path(name).write_text(text, "utf-8")
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run_command
