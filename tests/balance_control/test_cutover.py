import datetime as dt
from dataclasses import replace

import pytest

from balance_control.cutover import DayState, Gate, Waiver, standing
from balance_control.events import ControlTotal, Process, ProcessKind, Status

JOB, TABLE = "daily.btq", "mart.sales"


def march(day):
    return dt.date(2025, 3, day)


def event(kind, name, day, hour, status=Status.SUCCEEDED, **more):
    """`hour` counts from the start of the business date."""
    at = dt.datetime(2025, 3, day, tzinfo=dt.UTC) + dt.timedelta(hours=hour)
    return Process(kind, name, status, at, at, march(day), process_id=f"{kind}{day}{hour}", **more)


def job(day, hour=1, revision="script", **more):
    return event(ProcessKind.JOB, JOB, day, hour, revision=revision, **more)


def result(day, hour=2, rows=9, changed=(), unmatched=0, proven=True, revision="settings"):
    totals = [ControlTotal("rows", rows, "right", None, rows, "left")]
    totals += [ControlTotal("rows_different", len(changed) + unmatched, "comparison")] * proven
    totals += [ControlTotal("changed", 1, "comparison", column) for column in changed]
    totals += [ControlTotal("rows_unmatched", unmatched, "comparison")] * bool(unmatched)
    status = Status.DIFFERENT if changed or unmatched else Status.EQUAL
    return event(
        ProcessKind.COMPARISON, TABLE, day, hour, status, totals=tuple(totals), revision=revision
    )


GATE = Gate(
    TABLE,
    "1",
    3,
    lambda day: day.weekday() < 5,
    lambda day: "settings",
    {JOB: lambda day: "script"},
    frozenset({"orders"}),
)
# Thursday, Friday and Monday.
GOOD = [each for day in (6, 7, 10) for each in (job(day), result(day))]


def judged(history, until=10, today=11, **gate):
    history = sorted(history, key=lambda each: each.ended_at)
    return standing(replace(GATE, **gate), history, march(until), march(today))


def test_consecutive_business_dates_skip_the_weekend():
    found = judged(GOOD)
    assert (found.is_ready, found.summary) == (True, "3 of 3 dates")
    assert judged(GOOD, days=4).obstacle == "2025-03-05: not compared"
    assert judged(GOOD, is_business_date=lambda day: True).obstacle == "2025-03-09: not compared"


@pytest.mark.parametrize(
    ("later", "state"),
    [
        (result(7, 3, changed=["amount"]), DayState.DIFFERENT),
        (result(7, 3, proven=False), DayState.LESSER_LEVEL),
        (replace(result(7, 3), status=Status.FAILED), DayState.FAILED),
        (result(7, 3, revision="other settings"), DayState.STALE),
        (job(7, 3), DayState.STALE),
        (job(7, 1.5, revision="an older script"), DayState.STALE),
        (job(7, 1.5, status=Status.FAILED), DayState.STALE),
        (job(7, 1.5, status=Status.STARTED), DayState.STALE),
        (job(7, 3, status=Status.STARTED), DayState.STALE),
        (event(ProcessKind.RESTORE, JOB, 7, 1.5), DayState.STALE),
        (event(ProcessKind.RESTORE, JOB, 7, 3, Status.STARTED), DayState.STALE),
        (event(ProcessKind.LANDING, "orders", 7, 3, Status.BALANCED), DayState.STALE),
        (event(ProcessKind.APPLY, TABLE, 7, 3), DayState.STALE),
        (event(ProcessKind.REBASELINE, TABLE, 7, 3), DayState.BEFORE_BASELINE),
    ],
)
def test_what_breaks_the_count(later, state):
    found = judged([*GOOD, later])
    assert (found.is_ready, found.on(march(7)).state, len(found.run)) == (False, state, 1)


def test_other_tables_feeds_and_plain_comparisons_change_nothing():
    others = [
        event(ProcessKind.LANDING, "stock", 7, 3, Status.BALANCED),
        event(ProcessKind.JOB, "stock.btq", 7, 3),
        result(7, 3, changed=["amount"], revision=None),
    ]
    assert judged([*GOOD, *others]).is_ready
    assert not judged([*GOOD[:-1], result(10, revision=None)]).is_ready


def test_a_date_whose_job_never_ran_or_that_had_not_come_does_not_count():
    assert "has not succeeded" in judged([e for e in GOOD if e != job(7)]).obstacle
    early = [result(6), result(7), result(10, hour=-72)]
    assert "before that date" in judged(early).obstacle


def test_an_old_run_of_days_does_not_pass():
    assert judged(GOOD, until=11, today=12).obstacle == "2025-03-11: not compared"
    assert judged([*GOOD, job(11)]).obstacle == "2025-03-11: not compared"
    assert not judged([*GOOD, job(11), result(11, unmatched=1)]).is_ready
    assert "came after" in judged([*GOOD, job(3, hour=24 * 8)]).obstacle


def test_a_weekend_adds_no_date_but_its_difference_counts():
    assert not judged([*GOOD, job(8), result(8)], days=4).is_ready
    assert not judged([*GOOD, job(8), result(8, unmatched=1)]).is_ready


def test_one_state_of_a_live_table_is_not_three_days():
    at_once = [result(day, hour=24 * (10 - day) + 3) for day in (6, 7, 10)]
    for history in (at_once, [*GOOD, *at_once]):
        assert judged(history).is_ready
        assert len(judged(history, is_dated=False).run) == 1
    assert judged(GOOD, is_dated=False).is_ready
    assert judged(GOOD[1::2], is_dated=False).is_ready


def test_no_rows_on_any_date_prove_nothing_unless_expected():
    empty = [result(day, rows=0) for day in (6, 7, 10)]
    assert "empty" in judged(empty).obstacle
    assert judged(empty, may_be_empty=True).is_ready


@pytest.mark.parametrize(
    ("friday", "limits", "is_ready"),
    [
        (result(7, 3, unmatched=1), {}, True),
        (result(7, 3, changed=["Amount"]), {"columns": ("amount",)}, True),
        (result(7, 3, changed=["amount", "tax"]), {"columns": ("amount",)}, False),
        (result(7, 3, changed=["amount"], unmatched=1), {"columns": ("amount",)}, False),
        (result(7, 3, unmatched=1), {"dates": (march(7),)}, True),
        (result(7, 3, unmatched=1), {"dates": (march(6),)}, False),
        (result(7, 3, unmatched=1), {"expires": march(10)}, False),
        (result(7, 3, unmatched=1, proven=False), {}, False),
        (result(7, 3, proven=False), {}, False),
        (result(7, 3, unmatched=1, revision="old"), {}, False),
        (None, {}, False),
    ],
)
def test_a_waiver_covers_only_known_differences_until_it_expires(friday, limits, is_ready):
    waiver = replace(Waiver(TABLE, "Finance", "A known tie", march(11)), **limits)
    history = [each for each in (*GOOD, friday) if each and each != result(7)]
    found = judged(history, waivers=(waiver,))
    assert (found.is_ready, found.waived) == (is_ready, int(is_ready))
