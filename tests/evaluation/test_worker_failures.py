"""Workers that die, clusters that fail tasks, parents that are killed, and BLAS limits."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask
import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
import sklearn.ensemble  # noqa: F401  # loads OpenMP, whose limit belongs to each thread
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge
from statsmodels.api import OLS
from threadpoolctl import threadpool_info, threadpool_limits

import nestreport as nr
from nestreport.evaluation.checkpoints import Journal
from nestreport.threads import one_blas_thread

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "y"])
STUDY = nr.Study("y ~ a + b", models={"ridge": nr.Ridge()}, outer=nr.KFold(3), inner=nr.KFold(3))


def after_first_result(monkeypatch, action):
    put, pending = Journal.put, [action]

    def putting(*arguments):
        put(*arguments)
        if pending:
            pending.pop()()

    monkeypatch.setattr(Journal, "put", putting)


def with_function(function):
    return nr.Study("y ~ own(a)", functions={"own": function}, outer=nr.KFold(3))


def in_workers(action):
    parent = os.getpid()
    return with_function(lambda x: x if os.getpid() == parent else action())


@contextmanager
def local_client(workers=1, **settings):
    settings |= {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=workers, protocol="tcp", **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def assert_resumes(folder, capsys):
    assert STUDY.run(DATA, out=folder).record == STUDY.run(DATA).record
    assert "Resuming" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "owner", "method"),
    [
        (nr.Estimator(Ridge()), Ridge, "fit"),
        (nr.Estimator(Ridge()), Ridge, "predict"),
        (nr.Statsmodels(OLS), OLS, "fit"),
        (nr.Statsmodels(OLS), OLS, "predict"),
    ],
)
def test_lack_of_memory_stops_the_run_and_drops_no_candidate(model, owner, method, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    study = nr.Study("y ~ a", models={"plain": nr.GLM(), "large": model}, outer=nr.KFold(3))
    monkeypatch.setattr(owner, method, exhausted)
    with pytest.raises(nr.NestreportError, match="Memory ran out while fitting `large`"):
        study.run(DATA)


def test_a_run_resumes_after_memory_runs_out(tmp_path, monkeypatch, capsys):
    def exhausted(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        after_first_result(
            patch, lambda: patch.setattr("nestreport.models.model.Model.fit", exhausted)
        )
        with pytest.raises(nr.NestreportError, match="Memory ran out"):
            STUDY.run(DATA, out=tmp_path / "run")
    assert_resumes(tmp_path / "run", capsys)


@pytest.mark.slow
def test_a_run_resumes_after_a_worker_process_dies(tmp_path, monkeypatch, capsys):
    def kill():
        for child in psutil.Process().children():
            if "LokyProcess" in " ".join(child.cmdline()):
                child.kill()

    after_first_result(monkeypatch, kill)
    with pytest.raises(nr.NestreportError, match=r"worker process died.*it resumes"):
        STUDY.run(DATA, jobs=2, out=tmp_path / "run")
    assert_resumes(tmp_path / "run", capsys)


@pytest.mark.slow
def test_a_study_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(nr.NestreportError, match="cannot be sent to worker processes"):
        with_function(lambda x: x + lock.locked()).run(DATA, jobs=2)


@pytest.mark.slow
def test_a_dead_worker_is_noticed_under_the_multiprocessing_backend():
    with (
        joblib.parallel_config("multiprocessing", n_jobs=2),
        pytest.raises(nr.NestreportError, match=r"worker process died.*run it again\.$"),
    ):
        in_workers(lambda: os._exit(9)).run(DATA)


@pytest.mark.slow
def test_workers_end_when_their_parent_is_killed(tmp_path):
    script = f"""
import os, pathlib, time, pandas as pd, nestreport as nr
def own(x, parent=os.getpid()):
    if os.getpid() != parent:
        pathlib.Path({str(tmp_path)!r}, str(os.getpid())).touch()
        time.sleep(100)
    return x
data = pd.DataFrame({{"a": range(30), "y": [i * i % 7 / 3 for i in range(30)]}})
nr.Study("y ~ own(a)", functions={{"own": own}}).run(data, jobs=2)
"""
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        while parent.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.05)
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert {int(note.name) for note in tmp_path.iterdir()} <= {child.pid for child in children}
    for _ in range(60):
        alive = psutil.wait_procs(children, timeout=0.5)[1]
        if not (alive := [one for one in alive if one.status() != psutil.STATUS_ZOMBIE]):
            break
    for one in alive:
        one.kill()
    assert not alive


@pytest.mark.slow
def test_a_task_that_kills_every_dask_worker_is_an_error():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_client(2),
        joblib.parallel_config("dask"),
        pytest.raises(nr.NestreportError, match=r"could not finish a task: (each worker|it was)"),
    ):
        in_workers(lambda: os._exit(9)).run(DATA)


@pytest.mark.slow
def test_a_run_resumes_after_its_cluster_loses_every_worker(tmp_path, monkeypatch, capsys):
    with local_client(processes=False) as client, joblib.parallel_config("dask"):
        [worker] = client.cluster.workers.values()
        after_first_result(monkeypatch, lambda: client.sync(worker.close))
        with pytest.raises(nr.NestreportError, match=r"was cancelled.*it resumes"):
            STUDY.run(DATA, out=tmp_path / "run")
    assert_resumes(tmp_path / "run", capsys)


@pytest.mark.slow
def test_a_cluster_without_workers_is_an_error():
    with (
        local_client(0, processes=False),
        joblib.parallel_config("dask", wait_for_workers_timeout=0.1),
        pytest.raises(nr.NestreportError, match=r"no worker after 0\.1 seconds"),
    ):
        STUDY.run(DATA)


@pytest.mark.slow
def test_dask_options_reach_every_task():
    seen = []
    with local_client(2, processes=False, resources={"licence": 1}) as client:
        scheduler, chosen = client.cluster.scheduler, client.cluster.workers[1].address

        class Watch:
            def transition(self, key, start, finish, *_, **__):
                if finish == "processing":
                    task = scheduler.tasks[key]
                    seen.append(
                        (task.processing_on.address, task.retries, task.resource_restrictions)
                    )

        scheduler.plugins["watch"] = Watch()
        with joblib.parallel_config("dask", workers=[chosen], retries=2, resources={"licence": 1}):
            record = STUDY.run(DATA).record
        del scheduler.plugins["watch"]
    assert len(seen) > 3
    assert seen == [(chosen, 2, {"licence": 1})] * len(seen)
    assert record == STUDY.run(DATA).record


@pytest.mark.slow
def test_a_users_initializer_runs_in_worker_processes(tmp_path):
    with joblib.parallel_config(
        "loky", n_jobs=2, initializer=Path.touch, initargs=(tmp_path / "ran",)
    ):
        STUDY.run(DATA)
    assert (tmp_path / "ran").exists()


def limits():
    return {pool["num_threads"] for pool in threadpool_info()}


def test_overlapping_threads_each_get_one_blas_thread_and_their_limits_back():
    with ThreadPoolExecutor(1) as setter:  # it ends, and so gives up control of OpenBLAS
        original = setter.submit(threadpool_limits, 2).result()
    try:
        with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
            holds = {first: one_blas_thread(), second: one_blas_thread()}
            before = {}
            for count, thread in enumerate(holds, 3):
                thread.submit(threadpool_limits, count, "openmp").result()
                before[thread] = thread.submit(threadpool_info).result()
            for thread, hold in holds.items():
                thread.submit(hold.__enter__).result()
            for thread, hold in holds.items():
                assert thread.submit(limits).result() == {1}
                thread.submit(hold.__exit__, None, None, None).result()
            assert {thread: thread.submit(threadpool_info).result() for thread in holds} == before
    finally:
        with ThreadPoolExecutor(1) as setter:
            setter.submit(original.restore_original_limits).result()


def test_a_threaded_run_restores_the_limits():
    with threadpool_limits(2), joblib.parallel_config("threading", n_jobs=3):
        record = STUDY.run(DATA).record
        assert limits() == {2}
    assert record == STUDY.run(DATA).record


def test_a_limit_that_cannot_be_set_is_said(monkeypatch):
    with threadpool_limits(2), monkeypatch.context() as patch:
        patch.setattr("threadpoolctl.OpenBLASController.set_num_threads", lambda *_: None)
        if "openblas" not in {pool["internal_api"] for pool in threadpool_info()}:
            pytest.skip("needs OpenBLAS")
        with pytest.warns(RuntimeWarning, match="cannot be held to one"), one_blas_thread():
            pass
