"""`graphtrace run --watch-nan`, on scripts whose ninth step takes the logarithm of a negative number."""

import pytest

import tb_plugin_graphtrace as graphtrace


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("unmarked_pytorch", "goes_nan"),
        ("unmarked_pytorch", "goes_nan_in_its_batch"),
        ("unmarked_jax", "goes_nan"),
        ("unmarked_tensorflow", "goes_nan"),
        ("unmarked_tensorflow", "goes_nan_in_fit"),
    ],
)
def test_it_finds_the_op_and_changes_nothing(programs, module, name):
    alone, watched = programs.alone(module, name), programs.under_run(module, name, watch_nan=True)
    assert (watched.status, watched.output) == (0, alone.output) and "Warning: GraphTrace" not in watched.errors
    found = graphtrace.load(watched.logs).values().first_bad
    assert found.call == 9 and found.type.lower().endswith("log") and "log(" in found.statement
    assert f"graphtrace: {found.text}" in watched.errors


def test_it_says_so_if_all_was_well(programs):
    watched = programs.under_run("unmarked_jax", "trains_after_preparing", watch_nan=True)
    assert watched.output == programs.alone("unmarked_jax", "trains_after_preparing").output
    assert "No NaN or infinity reached the loss or the weights in 24 steps." in watched.errors
    assert not watched.logs.exists()
