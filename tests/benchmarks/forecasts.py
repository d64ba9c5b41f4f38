"""Time a recursive global ridge on many series beside mlforecast, and print a Markdown table.

python tests/benchmarks/forecasts.py PYTHON    # an interpreter that has mlforecast
"""

import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd

SERIES, MONTHS, LAGS = 1000, 120, 12
HORIZON, OUTER, INNER = 12, 12, 3  # origins are a month apart
PENALTIES = np.logspace(0, -4.5, 10).tolist()
DATES = pd.date_range("2010-01-01", periods=MONTHS, freq="MS")


def simulate():
    random = np.random.RandomState(0)
    noise = random.standard_normal((MONTHS, SERIES))
    for month in range(1, MONTHS):
        noise[month] += 0.7 * noise[month - 1]
    angles = 2 * np.pi * np.arange(MONTHS)[:, None] / 12 + random.uniform(0, 7, SERIES)
    values = random.normal(50, 5, SERIES) + 3 * np.sin(angles) + noise
    ids = np.repeat(np.arange(SERIES), MONTHS)
    return pd.DataFrame({"unique_id": ids, "ds": np.tile(DATES, SERIES), "y": values.T.ravel()})


def timed(function, calls):
    times = []
    for _ in range(calls):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def ours(data):
    import nestreport as nr

    outer, inner = (nr.RollingOrigin(n, horizon=HORIZON, step=1) for n in (OUTER, INNER))
    study = nr.Study(
        f"y ~ lag(y, 1:{LAGS})",
        group="unique_id",
        time="ds",
        recursive=True,
        models={"ridge": nr.Ridge(grid={"penalty": PENALTIES})},
        outer=outer,
        inner=inner,
        loss="mse",
    )
    seconds, result = timed(lambda: study.run(data), 3)
    return seconds, timed(lambda: study.run(data).record, 2)[0], result.estimate.value


def peer(data, shares_origins):
    """The same searches, refits and final fit. One call forecasts with all the penalties."""
    from mlforecast import MLForecast
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def fitted(penalties, origin):
        rows = SERIES * (origin + 1 - LAGS)  # scikit-learn penalizes a sum, and not a mean
        models = {str(k): make_pipeline(StandardScaler(), Ridge(rows * k)) for k in penalties}
        forecaster = MLForecast(models, freq="MS", lags=range(1, LAGS + 1))
        return forecaster.fit(data[data.ds <= DATES[origin]])

    def losses(penalties, origin):
        made = fitted(penalties, origin).predict(HORIZON).merge(data)
        return np.array([np.mean((made[str(k)] - made.y) ** 2) for k in penalties])

    known = {}

    def chosen(end):
        origins = range(end - HORIZON - INNER + 1, end - HORIZON + 1)
        for origin in origins:
            if not shares_origins or origin not in known:
                known[origin] = losses(PENALTIES, origin)
        return [PENALTIES[np.argmin(sum(known[origin] for origin in origins))]]

    last = MONTHS - 1
    origins = range(last - HORIZON - OUTER + 1, last - HORIZON + 1)
    loss = np.mean([losses(chosen(origin), origin) for origin in origins])
    fitted(chosen(last), last)
    return loss


if __name__ == "__main__":
    data = simulate()
    if sys.argv[1] == "--peer":
        print(json.dumps([timed(lambda k=k: peer(data, k), 2) for k in (False, True)]))
        sys.exit()
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        seconds, recorded, loss = ours(data)
    one_thread = ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]
    theirs = json.loads(subprocess.check_output([*one_thread, sys.argv[1], __file__, "--peer"]))
    print("| | CPU seconds | Nested MSE |\n|---|---|---|")
    print(f"| nestreport | {seconds:.2f} | {loss:.8f} |\n| with its record | {recorded:.2f} | |")
    for name, (taken, found) in zip(["mlforecast", "sharing origins"], theirs, strict=True):
        print(f"| {name} | {taken:.1f} | {found:.8f} |")
    sys.exit(any(seconds > taken or abs(found / loss - 1) > 1e-6 for taken, found in theirs))
