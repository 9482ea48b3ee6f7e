"""Answers that arrive while another connection is writing."""

import threading
from contextlib import contextmanager

from django.db import connection, transaction

from ninthcell.assessments.models import Response, Sitting
from tests.visitors import Visitor, open_study


@contextmanager
def locked_elsewhere(seconds):
    locked, done = threading.Event(), threading.Event()

    def hold():
        with transaction.atomic():
            Sitting.objects.update(needs_scoring=True)
            locked.set()
            done.wait(seconds)
        connection.close()

    holder = threading.Thread(target=hold)
    holder.start()
    try:
        assert locked.wait(30)
        yield
    finally:
        done.set()
        holder.join()


def test_an_answer_waits_for_the_lock_and_later_writes_still_do(transactional_db, demo_bank):
    visitor = Visitor(open_study()).reach_test()
    message, before = visitor.answer_message(), Response.objects.count()
    with locked_elsewhere(0.2):
        assert visitor.post(message) == 200
    assert Response.objects.count() == before + 1
    with locked_elsewhere(0.2):
        assert Sitting.objects.update(needs_scoring=False) == 1


def test_an_answer_that_cannot_get_the_lock_is_asked_for_again(transactional_db, demo_bank):
    visitor = Visitor(open_study()).reach_test()
    message, before = visitor.answer_message(), Response.objects.count()
    impatient = {"sqlite": "PRAGMA busy_timeout = 30", "postgresql": "SET lock_timeout = 30"}
    with connection.cursor() as cursor:
        cursor.execute(impatient[connection.vendor])
    with locked_elsewhere(60):
        assert visitor.post(message) == 503
    assert Response.objects.count() == before
    assert visitor.post(message) == 200
    assert Response.objects.count() == before + 1
