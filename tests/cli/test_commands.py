"""The command as a user meets it: output, messages and exit status."""

import io
import json
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import nestreport as nr
from nestreport.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)  # undoes the command's own

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nestreport", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_from_a_data_file_to_a_record(command, tmp_path):
    rows = [f"{k};{k % 7},5;{2 * (k % 7) + k % 3}" for k in range(60)]
    (tmp_path / "my data.csv").write_text("\n".join(["id;dose;effect", *rows]))
    status, out, _ = command("init", "my data.csv", "--response", "effect")
    assert status == 0
    assert "nestreport run study.toml --out run" in out
    assert "inner and 5 outer refits" in command("plan", "study.toml")[1]
    status, out, _ = command("run", "study.toml", "--out", "run", "--no-report")
    assert status == 0
    assert out.startswith("Estimate")
    assert (
        json.loads((tmp_path / "run/record.json").read_text())["final"]["formula"]
        == "effect ~ dose"
    )
    assert list(pd.read_csv("run/predictions.csv"))[:5] == [
        "row",
        "repeat",
        "fold",
        "observed",
        "predicted",
    ]
    assert "already exists" in command("init", "my data.csv")[2]


def test_examples_are_listed_and_copied(command, tmp_path):
    assert "investment     A panel in time" in command("example")[1]
    assert command("example", "investment")[0] == 0
    assert {path.name for path in (tmp_path / "investment").iterdir()} == {
        "analysis.py",
        "data.csv",
        "study.toml",
    }
    assert command("example", "investment")[0] == 2
    assert "Did you mean `investment`" in command("example", "invest")[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('formula = "y ~ x"\nouter_folds = 3', "unknown key `outer_folds`"),
        ('formula = "y ~ x"\n[models.a]\ntype = "laso"', "Did you mean `lasso`"),
        ('formula = "y ~ x"', "has no data"),
        ('formula = "y ~ x"\ndata = "absent.csv"', "Cannot read the data file"),
        ('formula = "y ~ lg(x)"\ndata = "data.csv"', "^^"),
        ("formula = “y ~ x”", "TOML"),
    ],
)
def test_a_bad_study_exits_2_with_a_message_and_writes_nothing(command, tmp_path, text, message):
    (tmp_path / "data.csv").write_text("x,y\n1,2\n3,5\n")
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    status, out, err = command("run", "study.toml", "--out", "run")
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "run").exists()


def test_output_that_cannot_take_a_name_escapes_it(command, tmp_path, monkeypatch):
    (tmp_path / "data.csv").write_text("x,体重\n" + "1,2\n3,5\n4,4\n" * 4, encoding="utf-8")
    command("init", "data.csv", "--response", "体重")
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    assert command("plan", "study.toml")[0] == 0
    assert rb"\u4f53\u91cd" in pipe.buffer.getvalue()


def test_version_and_completion(command):
    assert command("--version")[1] == f"nestreport {nr.__version__}\n"
    assert "--install-completion" in command("--help")[1]


def imported_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_only_the_libraries_in_use_are_imported():
    for_help = imported_by("from nestreport.cli import main; sys.argv[1:] = ['--help']; main()")
    assert "typer" in for_help
    assert not for_help & {"numpy", "pandas", "pydantic"}
    for_a_run = imported_by(
        "import nestreport as nr, pandas as pd; data = pd.DataFrame({'x': range(30), 'y': [1, 4, 2]"
        " * 10}); nr.Study('y ~ x', models={'m': nr.Lasso()}).run(data).record"
    )
    assert not for_a_run & {
        "joblib",
        "matplotlib",
        "scipy.fft",
        "scipy.optimize",
        "scipy.stats",
        "sklearn",
        "statsmodels",
        "weasyprint",
    }


@pytest.mark.slow
def test_an_assessment_keeps_what_the_author_added_to_the_reports(command, tmp_path):
    data = pd.DataFrame({"x": range(40), "y": [2 * k + k % 3 for k in range(40)]})
    data.to_csv("data.csv", index=False)
    result, pdf, page = nr.Study("y ~ x").run(data, out="run"), "run/report.pdf", "run/report.html"
    result.report(pdf, document={"purpose": "Ours."})
    before = (tmp_path / pdf).read_bytes()
    status, _, said = command("assess", "run", "data.csv", "--template", "clinical")
    assert (status, (tmp_path / pdf).read_bytes()) == (0, before)
    assert "lack this assessment" in said
    assert "--document" in said

    (tmp_path / pdf).unlink()
    result.report(page, template="clinical")
    assert "--template" in command("assess", "run", "data.csv")[2]
    assert "Wrote" in command("assess", "run", "data.csv", "--template", "clinical")[1]
    assert "3 assessments" in (tmp_path / page).read_text("utf-8")
