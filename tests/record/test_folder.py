"""Nothing is lost: occupied folders, failed writes, checkpoints and real kills."""

import errno
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from verify.kinds import KINDS, STUDY_FILE, command, contents, panel, project, tuned

import nestreport as nr
from nestreport.evaluation import parallel
from nestreport.models.imports import allow_imports
from nestreport.record import folder
from nestreport.record.folder import hold


class Fits:
    """Counts the tasks performed, and can stop a run as Ctrl-C would."""

    def __init__(self, monkeypatch):
        self.count, self.limit, self._perform = 0, None, parallel.perform
        monkeypatch.setattr(parallel, "perform", self)

    def __call__(self, *task):
        if self.count == self.limit:
            raise KeyboardInterrupt
        self.count += 1
        return self._perform(*task)

    def made(self, study, data, out, stop_after=None, **keys):
        self.count, self.limit = 0, stop_after
        try:
            study.run(data, out=out, **keys)
        except KeyboardInterrupt:
            assert stop_after is not None
        return self.count


@pytest.fixture
def fits(monkeypatch):
    return Fits(monkeypatch)


@pytest.mark.parametrize("stop_after", [5, 14])
@pytest.mark.parametrize(
    "study", [tuned(), tuned("ill ~ x", event="yes", loss="auc", aggregation="pooled")]
)
def test_a_stopped_run_resumes_to_the_same_bytes(fits, tmp_path, study, stop_after):
    assert fits.made(study, panel(), tmp_path / "whole") == 15
    fits.made(study, panel(), tmp_path / "run", stop_after)
    with pytest.raises(nr.NestreportError, match="same command resumes"):
        nr.load(tmp_path / "run")
    assert fits.made(study, panel(), tmp_path / "run") == 15 - stop_after
    assert contents(tmp_path / "run") == contents(tmp_path / "whole")
    assert not (tmp_path / "run" / ".unfinished").exists()


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-1], lambda b: b[:-9] + b"0" + b[-8:]]
)
def test_a_torn_checkpoint_is_done_again(fits, tmp_path, damage):
    fits.made(tuned(), panel(), tmp_path, stop_after=5)
    (file,) = tmp_path.glob(".unfinished/*")
    file.write_bytes(damage(file.read_bytes()))
    fits.made(tuned(), panel(), tmp_path, stop_after=3)
    assert fits.made(tuned(), panel(), tmp_path) == 15 - 4 - 3


def test_a_changed_study_or_data_reuses_no_checkpoint(fits, tmp_path):
    reordered = panel().astype({"arm": "category"})
    reordered["arm"] = reordered["arm"].cat.reorder_categories(["mid", "low", "high"])
    nudged = panel().assign(x=lambda data: data["x"] * (1 + 1e-15))
    own = tuned("y ~ f(x)", functions={"f": abs})
    tries = [(tuned(seed=1), panel()), (tuned(), reordered), (tuned(), nudged)]
    for study, data in [(tuned(), panel()), *tries, (own, panel()), (own, panel())]:
        assert fits.made(study, data, tmp_path, stop_after=14) == 14
    assert fits.made(tuned(title="Any title"), panel(), tmp_path) == 1


def test_an_edited_package_reuses_no_checkpoint(fits, tmp_path, monkeypatch):
    (tmp_path / "edited.py").write_text("from sklearn.linear_model import Ridge")
    monkeypatch.syspath_prepend(tmp_path)
    study = tuned(models={"own": {"type": "estimator", "class": "edited.Ridge"}})
    with allow_imports(["edited"]):
        fits.made(study, panel(), tmp_path / "run", stop_after=1)
        (tmp_path / "edited.py").write_text("from sklearn.linear_model import Lasso as Ridge")
        assert fits.made(study, panel(), tmp_path / "run", stop_after=2) == 2
        assert fits.made(study, panel(), tmp_path / "run") == 1


def test_an_occupied_folder_is_refused_before_any_fit(fits, tmp_path):
    tuned().run(panel(), out=tmp_path / "run")
    (tmp_path / "notes.txt").write_text("mine")
    before, fits.count = contents(tmp_path / "run"), 0
    for out, said in [("run", "different run"), (".", "other files"), ("notes.txt", "is a file")]:
        with pytest.raises(nr.NestreportError, match=said):
            tuned(seed=1).run(panel(), out=tmp_path / out)
    assert command("run", project(tmp_path), "--out", tmp_path / "new", "--template", "no") == 2
    assert fits.count == 0 and contents(tmp_path / "run") == before
    assert not (tmp_path / ".nestreport.lock").exists()


def test_the_same_run_again_changes_nothing(tmp_path):
    result = KINDS["lags"]().run(panel(), out=tmp_path)  # its id depends on a benchmark on trial
    (tmp_path / "report.html").write_text("kept")
    before = contents(tmp_path)
    KINDS["lags"]().run(panel(), out=tmp_path)
    result.save(tmp_path)
    assert contents(tmp_path) == before


def test_other_code_under_the_same_name_is_another_run(tmp_path):
    nr.Study("y ~ f(x)", functions={"f": abs}).run(panel(), out=tmp_path)
    with pytest.raises(nr.NestreportError, match="other results"):
        nr.Study("y ~ f(x)", functions={"f": lambda x: x}).run(panel(), out=tmp_path)


def test_overwriting_removes_the_old_run_and_nothing_else(tmp_path):
    tuned().run(panel(), out=tmp_path).assess(panel(seed=1))
    for name in ("report.html", "report.pdf", "report.docx", "notes.txt", "data.csv"):
        (tmp_path / name).write_text("old")
    nr.Study("y ~ x").run(panel()).save(tmp_path, overwrite=True)
    old = {name for name, content in contents(tmp_path).items() if content == b"old"}
    assert old == {"notes.txt", "data.csv", "superseded-1-report.docx"}
    assert not {"tuning.csv", "assessment-1.json"} & contents(tmp_path).keys()
    assert nr.verify(tmp_path)


def test_a_strangers_file_with_one_of_our_names_is_never_replaced(tmp_path):
    (tmp_path / "blocks.csv").write_text("the data")
    with pytest.raises(nr.NestreportError, match="which no run wrote"):
        tuned().run(panel(), out=tmp_path, overwrite=True)
    assert contents(tmp_path) == {"blocks.csv": b"the data"}


def test_another_programs_results_are_not_taken_for_a_damaged_run(tmp_path):
    for name in ("record.json", "model.json", "predictions.csv", "report.pdf"):
        (tmp_path / name).write_text('{"mine": 1}')
    before = contents(tmp_path)
    with pytest.raises(nr.NestreportError, match="which no run wrote"):
        tuned().run(panel(), out=tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_damaged_run_can_be_overwritten(tmp_path):
    result = tuned().run(panel(), out=tmp_path)
    before = contents(tmp_path)
    (tmp_path / "record.json").write_text("{")
    result.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_failed_run_leaves_the_earlier_one(fits, tmp_path, monkeypatch):
    tuned().run(panel(), out=tmp_path)
    before = contents(tmp_path)
    fits.made(tuned(seed=1), panel(), tmp_path, stop_after=9, overwrite=True)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(nr.NestreportError, match="No space left"):
        patch.setattr(folder, "write_table", full)
        fits.made(tuned(seed=1), panel(), tmp_path, overwrite=True)
    assert contents(tmp_path) == before
    assert fits.made(tuned(seed=1), panel(), tmp_path, overwrite=True) == 0


def test_a_stop_while_files_are_moved_never_shows_a_mixture(fits, tmp_path, monkeypatch):
    tuned().run(panel(), out=tmp_path)
    replace = Path.replace

    def dying(source, target):
        if target == tmp_path / "record.json":
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        fits.made(tuned(seed=1), panel(), tmp_path, stop_after=99, overwrite=True)
    with pytest.raises(nr.NestreportError, match="same command resumes"):
        nr.load(tmp_path)
    assert fits.made(tuned(seed=1), panel(), tmp_path) == 0 and nr.verify(tmp_path)


def test_a_held_folder_is_refused(tmp_path):
    with hold(tmp_path), pytest.raises(nr.NestreportError, match="Another run is writing"):
        tuned().run(panel(), out=tmp_path, overwrite=True)


@pytest.mark.slow
def test_without_pango_the_record_and_the_page_are_written(tmp_path, monkeypatch, capsys):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    run = tmp_path / "run"
    assert command("run", project(tmp_path), "--out", run, "--template", "clinical") == 0
    assert "apt-get install" in capsys.readouterr().err
    assert (run / "report.html").exists() and not (run / "report.pdf").exists()
    assert nr.load(run).record.study["document"]["template"] == "clinical"


def start(study, out, *more, **keys):
    code = "from nestreport.cli import main; main()"
    words = [sys.executable, "-c", code, "run", study, "--out", out, "--no-report", *more]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(words, text=True, start_new_session=True, **pipes, **keys)


def last_words(process):
    """Its standard error, less the progress lines that a slow machine adds."""
    return [line for line in process.communicate()[1].splitlines() if not line.startswith("Fitted")]


def wait_for_checkpoints(process, out):
    while not any(file.stat().st_size > 2000 for file in out.glob(".unfinished/*.checkpoints")):
        assert process.poll() is None
        time.sleep(0.005)


@pytest.fixture(scope="module")
def long_study(tmp_path_factory):
    home = tmp_path_factory.mktemp("long")
    study = project(home, f'inner = {{ scheme = "group_kfold", repeats = 100 }}\n{STUDY_FILE}')
    nr.Study.from_toml(study).run(out=home / "whole")
    return study, contents(home / "whole")


def assert_resumes(long_study, out):
    process = start(long_study[0], out)
    assert "Resuming" in process.communicate()[1] and process.returncode == 0
    assert contents(out) == long_study[1]


@pytest.mark.slow
@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGINT])
def test_a_real_kill(long_study, tmp_path, kill, jobs):
    def from_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = start(long_study[0], tmp_path, "--jobs", jobs, preexec_fn=from_a_terminal)
    wait_for_checkpoints(process, tmp_path)
    os.killpg(process.pid, kill)
    said = last_words(process)
    assert not (tmp_path / "record.json").exists()
    if kill == signal.SIGINT:
        assert (process.returncode, said) == (
            130,
            ["Interrupted. The same command resumes the run."],
        )
    assert_resumes(long_study, tmp_path)


@pytest.mark.slow
def test_a_write_that_the_system_cuts_short(long_study, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    process = start(long_study[0], tmp_path, preexec_fn=little_room)
    (line,) = last_words(process)
    assert process.returncode == 2 and line.startswith("error: Cannot write to")
    assert_resumes(long_study, tmp_path)


@pytest.mark.slow
def test_two_processes_aimed_at_one_folder(long_study, tmp_path):
    first = start(long_study[0], tmp_path)
    wait_for_checkpoints(first, tmp_path)
    first.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(nr.NestreportError, match="Another run is writing"):
            tuned().run(panel(), out=tmp_path, overwrite=True)
    finally:
        first.send_signal(signal.SIGCONT)
    first.communicate()
    assert contents(tmp_path) == long_study[1]
