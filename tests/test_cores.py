import itertools
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from itemgaps import summarise
from itemgaps.cores import alike_on_any_cores, available_cores, on_cores, spread, stop_if_abandoned
from itemgaps.errors import InputError
from itemgaps.limits import check_memory, memory
from itemgaps.wording import option, speaking


@pytest.fixture(autouse=True)
def three_cores():
    with on_cores(3):
        yield


def threads_of(**size):
    def thread(_):
        time.sleep(0.002)
        return threading.get_ident()

    return set(spread(thread, range(12), **size))


def test_parts_run_at_once_and_come_back_in_order():
    together = threading.Barrier(3, timeout=30)
    assert list(spread(lambda k: (together.wait(), k)[1], range(9), 10)) == list(range(9))


def test_short_work_stays_in_this_thread_and_large_parts_take_turns():
    assert threads_of(seconds=0.01) == {threading.get_ident()}
    assert threads_of(seconds=10, bytes_each=memory() // 3) == {threading.get_ident()}


def test_a_part_has_one_core_and_its_callers_wording():
    def look(_):
        np.eye(2) @ np.eye(2)
        blas = {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}
        return available_cores(), blas, option("by")

    with speaking("command line"):
        assert list(spread(look, [0], 10)) == [(1, {1}, "--by")]


def test_only_a_few_parts_are_taken_ahead():
    parts = itertools.count()
    assert next(spread(str, parts, 10)) == "0"
    assert next(parts) <= 6


def test_an_error_ends_the_other_parts():
    started, stopped = threading.Event(), []

    def part(k):
        if k == 0:
            started.wait(30)
            raise InputError("first")
        started.set()
        for _ in range(3000):
            time.sleep(0.01)
            stop_if_abandoned()
        stopped.append("too late")

    with pytest.raises(InputError, match="first"):
        list(spread(part, range(2), 10))
    assert not stopped


def test_the_environment_limits_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    with on_cores(None):
        assert available_cores() == 7


def test_what_will_not_fit_is_refused():
    check_memory(1e6, "This", "Do less.")
    with pytest.raises(InputError, match=r"This needs about 1,000,000\.0 GB .* Do less"):
        check_memory(1e15, "This", "Do less.")


def test_a_long_summary_that_takes_turns_keeps_blas_to_one_thread(monkeypatch):
    def look(done, total):
        seen.update(own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas")

    monkeypatch.setattr("itemgaps.api.summarise._cost", lambda *_: (10, sys.maxsize))
    frame, seen = pd.DataFrame({"PV1": [1.0, 2, 4], "PV2": [2.0, 1, 5]}), set()
    summarise(frame)  # loads the libraries
    with threadpool_limits(2):
        summarise(frame, progress=look)
    assert seen == {1}


def test_a_job_needs_no_library_that_its_conda_environment_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "joblib", None)
    with on_cores(1), alike_on_any_cores(seconds=60):
        assert list(spread(abs, [-1, -2], seconds=60)) == [1, 2]
