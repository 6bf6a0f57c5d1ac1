import pytest

from berth.model.quantity import quantity
from tests.support.objects import pod
from tests.support.story import Story


@pytest.mark.parametrize(
    ("written", "value", "milli"),
    [
        ("0.5", 1, 500),
        (0.1, 1, 100),
        (1.1, 2, 1100),
        ("129e6", 129_000_000, 129_000_000_000),
        ("1.5Gi", 3 * 2**29, 3000 * 2**29),
        ("1E", 10**18, 10**21),
        ("1E3", 1000, 10**6),
        ("9007199254740993", 2**53 + 1, 1000 * (2**53 + 1)),
        ("1n", 1, 1),
        (".5k", 500, 500_000),
    ],
)
def test_quantities_are_exact_and_round_up(written, value, milli):
    assert (quantity(written).value, quantity(written).milli) == (value, milli)


@pytest.mark.parametrize("written", ["", "1GB", "1 Gi", "1K", "-1", "1e999", "0x10", "NaN", "1,5"])
def test_what_is_not_a_quantity_is_refused(written):
    with pytest.raises(ValueError, match="quantity"):
        quantity(written)


def container(name, cpu, **fields):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, **fields}


SIDECAR = container("sidecar", "2", restartPolicy="Always")


@pytest.mark.parametrize(
    ("fields", "cpu"),
    [
        ({"initContainers": [container("a", "5"), container("b", "3")]}, 5000),
        ({"initContainers": [SIDECAR]}, 3000),
        ({"initContainers": [SIDECAR, container("after", "4")]}, 6000),
        ({"initContainers": [container("before", "4"), SIDECAR]}, 4000),
        ({"overhead": {"cpu": "250m"}}, 1250),
        ({"resources": {"requests": {"cpu": "7"}}, "overhead": {"cpu": "1"}}, 8000),
        ({"status": {"containerStatuses": [container("main", "2")]}}, 2000),
    ],
)
def test_a_pod_takes_the_peak_of_its_containers(fields, cpu):
    assert Story(()).at(0, pod("p", cpu="1", **fields)).pod("p").shape.requests["cpu"] == cpu
