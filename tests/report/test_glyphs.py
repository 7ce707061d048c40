import io
import os
import subprocess
import sys
import warnings

import pytest
from matplotlib.figure import Figure

from contrashift.report import style


@pytest.mark.parametrize("user", ["用户七", "ユーザー", "ผู้ใช้", "उपयोगकर्ता", "Иван", "Zoë"])
def test_no_character_of_a_title_is_drawn_as_a_box(user):
    figure = Figure(figsize=(2, 1))
    figure.suptitle(f"user {user}\nshifts")
    style.make_legible(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        figure.savefig(io.BytesIO(), format="png")


def test_a_character_that_no_font_has_is_written_as_its_number(monkeypatch):
    monkeypatch.setattr(style, "_font_with", lambda character: None)
    figure = Figure()
    title = figure.suptitle("Иван 用\n7")
    style.make_legible(figure)
    assert title.get_text() == "Иван \\u7528\n7"


def test_a_pdf_has_no_type_3_font_and_the_same_bytes_in_every_process(tmp_path):
    program = (
        "import pathlib, sys; from contrashift.report import style; style.use_style();"
        "from reproduction.contra.figures.parts import nothing_to_draw; "
        "style.save_figure(nothing_to_draw('Иван, γ −1'), pathlib.Path(sys.argv[1]))"
    )
    for seed in "12":
        command = [sys.executable, "-c", program, tmp_path / f"{seed}.png"]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    pdf = (tmp_path / "1.pdf").read_bytes()
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    assert pdf == (tmp_path / "2.pdf").read_bytes()
