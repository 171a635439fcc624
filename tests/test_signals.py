"""What a program's children find of our signal handlers: nothing."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest

from baselines_ckpt import signals

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send signals")


def test_a_child_can_be_terminated_the_moment_that_it_is_forked():
    arrivals = []
    with signals.held() as received, signals.listening(lambda: arrivals.append(True)):
        for _ in range(20):
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,), daemon=True)
            child.start()
            child.terminate()
            child.join(60)
            assert child.exitcode == -signal.SIGTERM
    assert received == arrivals == []


def as_a_worker():
    signals.outlast()
    os.kill(os.getpid(), signal.SIGTERM)
    started = subprocess.Popen(["sleep", "600"])
    forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
    forked.start()
    started.terminate()
    forked.terminate()
    forked.join()
    assert started.wait() == forked.exitcode == -signal.SIGTERM


def test_a_worker_outlasts_a_signal_but_what_it_starts_does_not():
    worker = multiprocessing.get_context("fork").Process(target=as_a_worker)
    worker.start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0


def test_a_signal_is_heard_while_the_main_thread_is_in_c_and_an_event_loop_hears_it_too():
    heard = threading.Event()
    loops_end, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    before = signal.set_wakeup_fd(wakeup.fileno())
    # The child ends when `heard` closes its input, and `system` does not come back to Python before that.
    reading, writing = os.pipe()
    os.set_inheritable(reading, True)
    try:
        with signals.held() as received, signals.listening(lambda: (heard.set(), os.close(writing))):
            os.system(f"kill {os.getpid()}; timeout 60 cat /dev/fd/{reading}")
            assert heard.is_set() and received.pop() == signal.SIGTERM
        assert loops_end.recv(1) == bytes([signal.SIGTERM])
    finally:
        assert signal.set_wakeup_fd(before) == wakeup.fileno()
        os.close(reading)
