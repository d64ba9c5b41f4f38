"""Time whole studies beside their peers, and print Markdown tables.

python tests/benchmarks/run.py [JOB ...]
"""

import argparse
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import peers
import pyarrow
import sklearn
from jobs import JOBS, Job, simulate
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import nestreport as nr

AGREEMENT = 5e-3  # in nested loss; the peers run at their own default tolerances


def timed(function, seconds=3, calls=50, clock=time.process_time):
    """The least time of as many calls as fit in `seconds`, and the last call's result."""
    times = []
    while sum(times) < seconds and len(times) < calls:
        start = clock()
        result = function()
        times.append(clock() - start)
    return min(times), result


def whole(job):
    """The whole job: `run`, and the record that every report needs."""
    result = job.study.run(job.frame)
    assert result.record.hashes
    return result


def memory(job):
    """The table's bytes, and the job's peak with the table included."""
    table = job.frame.memory_usage(deep=True).sum()
    before = pyarrow.total_allocated_bytes()

    def peak():
        """Since the last call. NumPy reports its arrays to tracemalloc, but Arrow does not."""
        traced = tracemalloc.get_traced_memory()[1]
        tracemalloc.reset_peak()
        return table + traced + pyarrow.total_allocated_bytes() - before

    tracemalloc.start()
    result = job.study.run(job.frame)
    running = peak()
    assert result.record.hashes
    recording = peak()
    tracemalloc.stop()
    return table, max(running, recording)


def searches_of(job):
    """The study's own folds: each outer fold's search, then the final one."""
    plan = job.study.plan(job.frame)
    outer = [*plan.splits(), (np.arange(job.rows), np.arange(1))]
    return [peers.Search(*split, plan.splits(fold)) for fold, split in enumerate(outer)]


def run_peer(name, job, searches):
    """Return the peer's time for the whole job, and its predictions for the searches it ran."""
    if name == "glmnet":
        return peers.glmnet(job, searches)
    peer = getattr(peers, name)
    if name == "usual" and job.extrapolate:
        typical = min(len(searches) // 2, len(searches) - 2)  # rolling training sets grow
        seconds, predicted = timed(lambda: peer(job, searches[typical]))
        return seconds * len(searches), {typical: predicted}
    return timed(lambda: {fold: peer(job, search) for fold, search in enumerate(searches)})


def compare(name, job):
    """One row of the table, and whether it meets its targets and agrees with every peer."""
    whole(job)
    ours, result = timed(lambda: whole(job))
    our_predictions = result.predictions.set_index("row")["predicted"]
    searches, y = searches_of(job), job.arrays[1]
    times, difference = {}, 0
    for peer in ["usual"] if job.model == "splines" else ["usual", "expert", "glmnet"]:
        times[peer], predictions = run_peer(peer, job, searches)
        predictions.pop(len(searches) - 1, None)
        rows = np.concatenate([searches[fold].test for fold in predictions])
        theirs = peers.total_loss(job, y[rows], np.concatenate(list(predictions.values())))
        mine = peers.total_loss(job, y[rows], our_predictions[rows].to_numpy())
        difference = max(difference, float(abs(theirs / mine - 1)))
    usual, *experts = times.values()
    ratios = [usual / ours] + ([min(experts) / ours] if experts else [])
    pairs = list(zip(ratios, job.targets, strict=True))
    verdicts = [f"{got:,.1f}× ({target}×){' missed' * (got < target)}" for got, target in pairs]
    cells = [name, f"{ours:.3f}", f"{usual:.1f}" + "†" * job.extrapolate]
    cells += [f"{seconds:.3f}" for seconds in experts] or ["", ""]
    cells += [*verdicts, ""][:2]
    cells.append(f"{difference:.0e}" + " disagrees" * (difference > AGREEMENT))
    return cells, difference <= AGREEMENT and all(got >= target for got, target in pairs)


def scale():
    seconds = []
    for rows in 100_000, 1_000_000:
        job = Job("ridge", rows, 50, 50, groups=rows // 40)
        seconds.append(timed(partial(whole, job), seconds=20, calls=5)[0])
    ratio = seconds[1] / seconds[0]
    shown = f"{seconds[1]:.2f} s / {seconds[0]:.2f} s = {ratio:.1f}×"
    yield ["Grouped ridge, 1,000,000 against 100,000 rows × 50", shown, "at most 12×"], ratio <= 12

    table, peak = memory(job)
    shown = f"{peak / 1e6:,.0f} MB / {table / 1e6:,.0f} MB = {peak / table:.2f}×"
    yield (
        ["Its peak memory, table included, against the table's", shown, "under 4×"],
        peak < 4 * table,
    )

    command = [Path(sys.executable).with_name("nestreport"), "--help"]
    seconds, _ = timed(lambda: subprocess.check_output(command), clock=time.perf_counter)
    yield ["`nestreport --help`, wall time", f"{seconds:.2f} s", "0.4 s"], seconds <= 0.4


def saving():
    job = Job("ridge", 200_000, 50, 50, groups=5000)
    running, result = timed(lambda: job.study.run(job.frame))
    recording, _ = timed(lambda: result.record, calls=1)
    with tempfile.TemporaryDirectory() as folder:
        places = (Path(folder, str(number)) for number in count())
        seconds, _ = timed(lambda: result.save(next(places)))
    shown = f"{seconds:.2f} s / {running:.2f} s = {seconds / running:.1f}×"
    shown += f", after {recording:.2f} s for the record"
    yield ["`save` against `run`, 200,000 rows × 50", shown, "at most 1×"], seconds <= running


def tenfold(name):
    """One job, and the same with ten times the rows and the groups."""
    job, cells = JOBS[name], [name]
    for one in job, replace(job, rows=10 * job.rows, groups=10 * job.groups):
        assert len(one.frame)  # made before the clock starts
        seconds, _ = timed(partial(whole, one))
        table, peak = memory(one)
        cells += [f"{seconds:.2f}", f"{table / 1e6:,.2f}", f"{peak / 1e6:,.0f}"]
    return cells, True


def parallel():
    """Jobs of about a minute: one bound by memory traffic, one by arithmetic."""
    lasso = Job("lasso", 100_000, 120, 100, binary=True)
    forest = nr.Estimator(RandomForestClassifier(), grid={"min_samples_leaf": [20, 5, 1]})
    yield two_cores("Logistic lasso, 100,000 × 120", lasso.study, lasso.frame)
    study = nr.Study("y ~ .", models={"forest": forest})
    yield two_cores("Random forest, 3,000 × 30", study, simulate(3000, 30, binary=True))


def two_cores(name, study, frame):
    (one, serial), (two, both) = (
        timed(lambda jobs=jobs: study.run(frame, jobs=jobs), clock=time.perf_counter)
        for jobs in (1, 2)
    )
    same = serial.predictions.equals(both.predictions)
    shown = (
        f"{one:.0f} s / {two:.0f} s = {one / two:.2f}×, {'same' if same else 'different'} numbers"
    )
    subject = f"{name}: `jobs=1` against `jobs=2`, wall time"
    return [subject, shown, "at least 1.6×"], same and one / two >= 1.6


def print_table(header, rows):
    """Print rows as they come, and return whether all of them passed."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    passed = True
    for cells, good in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
        passed &= bool(good)
    return passed


def main():
    others = {"scale": scale, "save": saving, "parallel": parallel}
    known = [*JOBS, *others, "tenfold"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(known))
    chosen = parser.parse_args().jobs or known
    if unknown := [name for name in chosen if name not in known]:
        parser.error(f"there is no job {unknown[0]}; see --help")
    print(
        f"Python {platform.python_version()}, NumPy {np.__version__}, "
        f"scikit-learn {sklearn.__version__}, on {platform.machine()}"
    )
    passed = True
    with threadpool_limits(1):
        if names := [name for name in chosen if name in JOBS]:
            header = ["Job", "nestreport", "Usual", "Expert", "glmnet"]
            header += [
                "Against usual (target)",
                "Against fastest expert (target)",
                "Loss differs by",
            ]
            passed &= print_table(header, (compare(name, JOBS[name]) for name in names))
        if names := [name for name in chosen if name in others]:
            rows = (row for name in names for row in others[name]())
            passed &= print_table(["Measurement", "Result", "Target"], rows)
        if "tenfold" in chosen:
            header = ["Seconds", "Table, MB", "Peak, MB"]
            print_table(["Job", *header, *(f"×10: {one}" for one in header)], map(tenfold, JOBS))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
