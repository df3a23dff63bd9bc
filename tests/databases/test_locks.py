import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from evalgauge_service.core.cancellation import Abandoned, check, while_wanted
from evalgauge_service.store.postgres import PostgresDatabase

from ..servers import eventually


@pytest.fixture
def rivals(store, request):
    """Two users of one store. On PostgreSQL they are two replicas."""
    if store == "embedded":
        with closing(request.getfixturevalue("database")) as database:
            yield database, database
    else:
        url = request.getfixturevalue("postgres").new_database()
        with closing(PostgresDatabase(url)) as one, closing(PostgresDatabase(url)) as two:
            yield one, two


def is_free(database, name):
    with database.lock(name, wait=False) as taken:
        return taken


def test_a_wait_ends_when_it_is_abandoned_and_leaves_nothing_held(rivals):
    one, two = rivals
    answers = iter([True, False])
    with one.lock("a"):
        assert not is_free(two, "a")
        with while_wanted(lambda: next(answers)), pytest.raises(Abandoned), two.lock("a"):
            pass
    assert is_free(one, "a")
    assert is_free(two, "a")


def test_many_holders_and_waiters_leave_the_store_to_others(rivals):
    one, two = rivals
    waiting = set()

    def take(name):
        with while_wanted(lambda: waiting.add(name) or True), two.lock(name) as taken:
            return taken

    names = [f"model {number}" for number in range(20)]
    with ThreadPoolExecutor(len(names)) as pool, ExitStack() as held:
        assert all(held.enter_context(one.lock(name)) for name in names)
        waiters = pool.map(take, names)
        eventually(lambda: len(waiting) == len(names))
        for database in rivals:
            assert is_free(database, "other")
            assert database.write(lambda cursor: cursor.rows("SELECT count(*) FROM models")) == [(0,)]
    assert all(waiters)


def test_a_waiter_goes_before_a_holder_that_asks_again(rivals):
    one, two = rivals
    order, is_waiting = [], threading.Event()

    def wait():
        with while_wanted(lambda: is_waiting.set() or True), two.lock("a"):
            order.append("waiter")

    with ThreadPoolExecutor() as pool:
        with one.lock("a"):
            pool.submit(wait)
            assert is_waiting.wait(20)
        with one.lock("a"):
            order.append("holder")
    assert order == ["waiter", "holder"]


@pytest.mark.embedded
def test_a_shared_write_waits_for_one_lone_write_and_lone_writes_keep_their_order(rivals):
    database, order, release = rivals[0], [], threading.Event()

    def write_in_a_loop():
        database.write(lambda _: (order.append("loop"), release.wait(20)))
        database.write(lambda _: order.append("loop"))

    with ThreadPoolExecutor(4) as pool:
        pool.submit(write_in_a_loop)
        eventually(lambda: order)
        pool.submit(database.write, lambda _: order.append("lone"))
        eventually(lambda: len(database._lone_writes._waiters) == 1)
        pool.submit(database.write_together, lambda _, items: order.extend(items), "shared")
        eventually(lambda: len(database._writing._waiters) == 1)
        release.set()
    assert order == ["loop", "shared", "lone", "loop"]


@pytest.mark.embedded
def test_a_shared_commit_is_not_abandoned_with_the_thread_that_runs_it(rivals):
    written = []
    with while_wanted(lambda: False):
        rivals[0].write_together(lambda _, items: (check(), written.extend(items)), "item")
    assert written == ["item"]
