import pytest

from smallval.papers import calibration, results


@pytest.fixture(scope="module")
def stored_tables():
    return results.load("calibration")


@pytest.mark.parametrize(("answer", "index"), [("multiclass", 5), ("added_value", 8)])
def test_stored_tables_match_the_code(stored_tables, answer, index):
    experiment = calibration.EXPERIMENTS[answer]
    cell = experiment.make_cells(1, False, None)[index]
    actual = experiment.run_cell(**cell, seed=0).drop(columns="scenario")[:1]
    table = stored_tables[answer]
    expected = table[table.scenario == cell["population"].name][actual.columns][:1]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=2e-4)


def test_targets_fail_for_invalid_methods(stored_tables):
    multiclass = stored_tables["multiclass"].assign(null_p=0.0, null_feature_p=0.0)
    for model in ("default", "svm"):
        multiclass[f"{model}_low"] = multiclass[f"{model}_estimate"]
        multiclass[f"{model}_recall_coverage"] = 0.5
    added_value = stored_tables["added_value"].assign(
        p=lambda table: table.unadjusted_p.where(table.informative == 0, 1),
        false=1,
        gain_low=1,
        auc_gain_low=1,
    )
    invalid = {"multiclass": multiclass, "added_value": added_value}
    targets = calibration.check_targets(invalid | {"scenarios": stored_tables["scenarios"]})
    assert set(targets.answer) == set(invalid)
    assert not targets.met_within_error.any()
