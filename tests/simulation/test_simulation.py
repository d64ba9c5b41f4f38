"""The simulation's truths are right, and a small run of it finds what the full one does."""

import numpy as np
import pytest
from simulation import run, truth
from simulation.worlds import World
from sklearn.metrics import log_loss, roc_auc_score


def test_true_risks_match_those_of_many_drawn_responses():
    world, rng = World("groups", 20, "binomial"), np.random.default_rng(0)
    data, mean = world.fresh(rng, None, 1)
    predicted = np.tile(1 / (1 + np.exp(-data["x1"])), 50)
    drawn = rng.random(len(predicted)) < np.tile(mean, 50)
    expected = log_loss(drawn, predicted), roc_auc_score(drawn, predicted)
    once = predicted[: len(mean)]
    assert (truth.loss(world, mean, once), truth.auc(mean, once)) == pytest.approx(
        expected, abs=0.004
    )


def test_survival_times_have_the_risk_that_is_taken_as_true():
    world, rng = World("rows", 20_000, "cox"), np.random.default_rng(0)
    risk = truth.without_predictors(world.sample(rng)[0])
    assert risk == pytest.approx(world.fresh(rng, None, 1)[1].mean(), abs=0.015)


def test_the_command_prints_its_tables(capsys):
    run.main(["--sets", "2", "--further", "--only", "8 origins"])
    assert capsys.readouterr().out.count("| Panel, 8 origins |") == 4


@pytest.mark.slow
def test_intervals_over_few_groups_cover_where_a_plain_one_does_not():
    found = run.trials("20 groups, Gaussian", seed=2, sets=300)
    risk = found["risk"].mean()
    assert 0.92 < run.covered(found, "auto", risk).mean() < 0.99
    assert 0.92 < run.covered(found, "own", risk).mean() < 0.99
    assert run.covered(found, "plain", risk).mean() < 0.92
    assert found[["similar cosine", "distinct cosine"]].mean().max() < 0.06


@pytest.mark.slow
def test_the_difference_from_the_benchmark_covers_under_a_weak_signal():
    found = run.trials("200 rows, weak signal", seed=2, sets=150)
    now, then = (
        run.covered(found, f"{name} difference", found["difference"].mean()).mean()
        for name in ("auto", "format_1")
    )
    assert then < 0.92 < now
