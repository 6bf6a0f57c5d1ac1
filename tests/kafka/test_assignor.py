import random

from berth.kafka.assignor import Member, divide


def test_a_newcomer_takes_nothing_from_a_replica_with_one_cluster():
    shares = divide({"a-new": Member(["x"], [], 0), "b-old": Member(["x"], ["x"], 5)})
    assert shares == {"a-new": [], "b-old": ["x"]}


def test_a_replica_that_was_paused_does_not_get_back_what_it_lost():
    shares = divide({"a-paused": Member(["x"], ["x"], 5), "b-successor": Member(["x"], ["x"], 9)})
    assert shares == {"a-paused": [], "b-successor": ["x"]}


def test_a_cluster_goes_only_to_a_replica_that_serves_it():
    shares = divide({"a": Member(["x", "y", "z"], [], 0), "b": Member(["w"], ["x"], 9)})
    assert shares == {"a": ["x", "y", "z"], "b": ["w"]}


def test_shares_stay_even_and_a_newcomer_moves_clusters_only_to_itself():
    dice = random.Random(0)
    for _ in range(100):
        clusters = [f"c{number}" for number in range(dice.randint(1, 12))]
        shares = {}
        for number in range(6):
            members = {name: Member(clusters, held, 1) for name, held in shares.items()}
            before, shares = shares, divide(members | {f"{dice.random()}-{number}": Member(clusters, [], 0)})
            sizes = [len(share) for share in shares.values()]
            assert sorted(topic for share in shares.values() for topic in share) == sorted(clusters)
            assert max(sizes) - min(sizes) <= 1
            assert all(set(shares[name]) <= set(held) for name, held in before.items())
