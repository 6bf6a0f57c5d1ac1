from tests.kafka import chaos


def test_nothing_is_lost_or_done_twice_through_kills_pauses_and_a_broker_restart(tmp_path):
    faults = [("kill", "admission"), ("pause", "scheduler"), chaos.BROKER_FAULT, ("kill", "hints")]
    figures = chaos.run(tmp_path, faults, brokers=1, pods=1000, pods_per_second=50, seed=1)

    assert figures["pods bound once each"] >= 1000
    assert figures["pods evicted once each"] >= 12
    assert figures["snapshots"] >= 1
