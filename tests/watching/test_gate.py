import threading

from baselines_ckpt.watching.gate import Gate


def test_a_copy_never_meets_half_an_update():
    gate, halves, is_done = Gate(), [], threading.Event()

    def train():
        while not is_done.is_set():
            with gate:
                halves.append(1)
                is_done.wait(0.0002)
                halves.pop()

    trainers = [threading.Thread(target=train) for _ in range(3)]
    for trainer in trainers:
        trainer.start()
    seen = []
    for _ in range(100):
        with gate.closed(60) as is_still:
            is_done.wait(0.0005)
            seen.append((is_still, len(halves)))
    is_done.set()
    for trainer in trainers:
        trainer.join()
    assert set(seen) == {(True, 0)}


def test_an_update_that_does_not_end_is_reported():
    gate = Gate()
    with gate, gate.closed(0.01) as is_still:
        assert not is_still
