import gc
import os
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import nestreport as nr
from nestreport.cli.app import app
from nestreport.evaluation.loops import run_loops

random = np.random.default_rng(0)
DATA = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd")).assign(
    g=np.arange(3000) % 40
)
DATA["y"] = np.sin(DATA.a) + DATA.b + random.normal(size=3000)
MODELS = {"splines": nr.GLM("~ ns(a, {df}) + b", grid={"df": [1, 4]}), "lasso": nr.Lasso()}


def reporting_ridge(folder, parent, dies):
    """An estimator that leaves a note of each process it runs in, and may kill one of them."""

    class Reporting(Ridge):
        def fit(self, x, y):
            threads = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
            Path(folder, f"ran-{os.getpid()}-{threads}").touch()
            if dies and os.getpid() != parent and not Path(folder, "killed").exists():
                Path(folder, "killed").touch()
                os.kill(os.getpid(), 9)
            return super().fit(x, y)

    return nr.Estimator(Reporting(), grid={"alpha": [100, 1]})


def study_with(folder, dies=False, **keys):
    return nr.Study(
        "y ~ a + b + c + d",
        models=MODELS | {"own": reporting_ridge(folder, os.getpid(), dies)},
        **keys,
    )


def workers_in(folder):
    notes = [path.name.split("-")[1:] for path in folder.glob("ran-*")]
    assert {threads for _, threads in notes} == {"1"}
    return {int(pid) for pid, _ in notes} - {os.getpid()}


@pytest.mark.parametrize("keys", [{"group": "g"}, {"time": "g", "outer": nr.RollingOrigin(4)}])
def test_processes_give_the_same_record(tmp_path, keys):
    study = study_with(tmp_path, **keys)
    assert study.run(DATA, jobs=2).record == study.run(DATA).record
    assert workers_in(tmp_path)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, pytest.param(OSError, marks=pytest.mark.slow)])
def test_a_stop_between_results_is_all_that_is_reported(stop, recwarn):
    def progress(done, total):
        raise stop

    study = nr.Study("y ~ a + b", models=MODELS, group="g")
    with pytest.raises(stop):
        run_loops(study._plan(DATA), jobs=2, progress=progress)
    gc.collect()
    assert [str(warning.message) for warning in recwarn] == []
    assert study.run(DATA, jobs=2).record == study.run(DATA).record


def test_jobs_must_be_a_count():
    with pytest.raises(nr.NestreportError, match="`jobs` should be"):
        nr.Study("y ~ a").run(DATA, jobs=0)


@pytest.fixture
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as connected:
        yield connected


@pytest.mark.slow
def test_a_cluster_gives_the_same_record_though_a_worker_is_killed(client, tmp_path):
    study = study_with(tmp_path, dies=True, group="g")
    with joblib.parallel_config("dask"):
        record = study.run(DATA).record
    assert (tmp_path / "killed").exists()
    assert len(workers_in(tmp_path)) >= 2
    assert record == study.run(DATA).record


@pytest.mark.slow
def test_the_command_uses_a_scheduler(client, tmp_path):
    path = Path(__file__).parents[2] / "examples" / "investment" / "study.toml"
    arguments = ["run", str(path), "--out", str(tmp_path / "run"), "--no-report"]
    outcome = CliRunner().invoke(app, [*arguments, "--scheduler", client.scheduler.address])
    assert outcome.exit_code == 0, outcome.exception
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 2
    assert nr.load(tmp_path / "run").record == nr.Study.from_toml(path).run().record
