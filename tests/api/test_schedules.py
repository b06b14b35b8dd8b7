import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minikube_py.api import Time
from minikube_py.api.rules.cron import Schedule

FRIDAY = "2027-01-15T08:00"
BERLIN = "Europe/Berlin"


@pytest.mark.parametrize(
    ("text", "zone", "start", "expected"),
    [
        ("@hourly", None, FRIDAY, ["2027-01-15T09:00", "2027-01-15T10:00"]),
        ("@weekly", None, FRIDAY, ["2027-01-17T00:00", "2027-01-24T00:00"]),
        ("@every 1h30m", None, FRIDAY, ["2027-01-15T09:30", "2027-01-15T11:00"]),
        ("0 0 ? feb mon,", None, FRIDAY, ["2027-02-01T00:00", "2027-02-08T00:00"]),
        ("0 0 29 2 *", None, FRIDAY, ["2028-02-29T00:00", "2032-02-29T00:00"]),
        # A day of the month or a day of the week will do, even if one is a step.
        ("0 0 */10 * 1", None, FRIDAY, ["2027-01-18T00:00", "2027-01-21T00:00"]),
        ("0 0 * * 1/2", None, FRIDAY, ["2027-01-18T00:00", "2027-01-20T00:00"]),
        ("30 2 * * *", BERLIN, "2027-03-27T00:00", ["2027-03-27T01:30", "2027-03-29T00:30"]),
        ("30 2 * * *", BERLIN, "2027-10-31T00:00", ["2027-10-31T00:30", "2027-10-31T01:30", "2027-11-01T01:30"]),
        ("50 3 * * *", "Pacific/Chatham", "2027-04-03T13:00", ["2027-04-03T15:05"]),
    ],
)
def test_the_next_times(text, zone, start, expected):
    schedule, moment = Schedule(text, zone), Time(f"{start}:00Z").epoch

    assert [Time.at(moment := schedule.next_after(moment))[:16] for _ in expected] == expected


@pytest.mark.parametrize("text", ["0 0 31 2 *", ", * * * *"])
def test_a_date_may_never_come(text):
    assert (Schedule(text).next_after(0), Schedule(text).latest(0, 2e9)) == (math.inf, None)


@given(
    st.sampled_from(["*/20 * * * *", "30 2 * * *", "0,5 1-3 * * 0", "@every 47m"]),
    st.sampled_from(["2027-03-27T20:00:00Z", "2027-10-30T20:00:00Z"]),
    st.floats(0, 200_000),
)
def test_the_latest_time_is_the_last_of_the_next_ones(text, start, span):
    schedule, since = Schedule(text, BERLIN), Time(start).epoch
    last = None
    while (upcoming := schedule.next_after(last or since)) <= since + span:
        last = upcoming

    assert schedule.latest(since, since + span) == last
