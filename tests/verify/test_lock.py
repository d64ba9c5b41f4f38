import pytest
from verify.kinds import STUDY_FILE, command, edit_json, panel, project

import nestreport as nr


@pytest.fixture
def locked(tmp_path):
    assert command("lock", project(tmp_path)) == 0
    return tmp_path / "study.toml"


def status(file, text=STUDY_FILE, data=None):
    file.write_text(text)
    return nr.Study.from_toml(file).run(data).record.lock


def test_runs_are_counted_and_presentation_is_free(locked):
    assert (status(locked).departures, status(locked).earlier_runs) == ([], 1)
    found = status(locked, f'title = "New"\nselection = "best"\n{STUDY_FILE}', panel())
    assert (found.departures, found.earlier_runs) == ([], 2)


def test_each_departure_is_listed(locked):
    status(locked)
    text = STUDY_FILE.replace("0.1]", "0.1, 0.01]") + '[models.more]\ntype="glm"\nformula="~ w"'
    found = status(locked, f"seed = 2\n{text}")
    assert found.earlier_runs == 1
    assert found.departures == [
        "`models.ridge.grid.penalty` was [1, 0.1], and is now [1, 0.1, 0.01].",
        "`models.more` was added.",
        "`seed` was 0, and is now 2.",
    ]


def test_order_and_data_count(locked):
    top, plain, ridge = STUDY_FILE.split("\n\n")
    assert "order of the models" in status(locked, f"{top}\n{ridge}\n{plain}").departures[0]
    found = status(locked, data=panel().assign(z=range(128)))
    assert (found.departures, found.earlier_runs) == (["The data in `z` changed."], 0)


def test_a_lock_is_never_replaced(locked, capsys):
    file = locked.with_name("study.lock.json")
    before = file.read_bytes()
    assert command("lock", locked) == 0
    locked.write_text(f"seed = 2\n{STUDY_FILE}")
    assert command("lock", locked) == 2 and "`seed` was 0" in capsys.readouterr().err
    assert file.read_bytes() == before
    edit_json(file, ["plan", "study", "seed"], lambda _: 2)
    with pytest.raises(nr.NestreportError, match="edited after it was written"):
        nr.Study.from_toml(locked).run()


def test_a_torn_log_loses_no_later_run(locked):
    locked.with_name("study.runs.jsonl").write_text('{"finished": "20')
    assert [status(locked).earlier_runs for _ in range(2)] == [0, 1]


@pytest.mark.slow
def test_the_report_and_the_folder(locked, tmp_path):
    for _ in range(2):
        assert command("run", locked, "--out", tmp_path / "run", "--no-report") == 0
    result = nr.load(tmp_path / "run")
    assert result.record.lock.earlier_runs == 0 and nr.verify(tmp_path / "run", panel())
    page = result.report(tmp_path / "report.html").read_text()
    assert "ran as locked" in page and "cannot prove when it was written" in page


def test_an_unlocked_study_leaves_nothing_behind(tmp_path):
    assert status(project(tmp_path)) is None
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data.csv", "study.toml"]


@pytest.mark.parametrize(("then", "now"), [("1.1", "1.10"), ("= 1\n", "= 1.0\n")])
def test_a_name_or_setting_that_only_equals_the_old_as_a_number_departs(tmp_path, then, now):
    text = 'data = "data.csv"\nformula = "y ~ x + q1.1"\n[models.tree]\ntype = "estimator"\n'
    text += 'class = "sklearn.tree.DecisionTreeRegressor"\nmax_features = 1\n'
    file = project(tmp_path, text)
    panel().rename(columns={"z": "q1.1", "w": "q1.10"}).to_csv(tmp_path / "data.csv", index=False)
    assert command("lock", file) == 0
    assert not status(file, text).departures
    assert len(status(file, text.replace(then, now)).departures) == 1
