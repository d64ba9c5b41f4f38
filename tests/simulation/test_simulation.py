"""The simulation's truths are right, and a small run of it finds what the full one does."""

import numpy as np
import pytest
from simulation import run
from simulation.worlds import World
from sklearn.metrics import log_loss, roc_auc_score


def test_true_risks_match_those_of_many_drawn_responses():
    world, rng = World("groups", 20, binary=True), np.random.default_rng(0)
    data, mean = world.fresh(rng, None, 1)
    predicted = np.tile(1 / (1 + np.exp(-data["x1"])), 50)
    drawn = rng.random(len(predicted)) < np.tile(mean, 50)
    expected = log_loss(drawn, predicted), roc_auc_score(drawn, predicted)
    assert world.risks(mean, predicted[: len(mean)]) == pytest.approx(expected, abs=0.004)


def test_the_command_prints_its_tables(capsys):
    run.main(["--sets", "2", "--further", "--only", "8 origins"])
    assert capsys.readouterr().out.count("| Panel, 8 origins |") == 2


@pytest.mark.slow
def test_intervals_over_few_groups_cover_where_a_plain_one_does_not():
    found = run.trials("20 groups, Gaussian", seed=2, sets=300)
    truth = found["risk"].mean()
    assert 0.92 < run.covered(found, truth).mean() < 0.99
    assert ((found["value"] - truth).abs() < found["plain"]).mean() < 0.92
    assert found[["similar", "distinct"]].mean().max() < 0.06
