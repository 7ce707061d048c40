from unittest.mock import MagicMock

from snakemake.scheduling import job_scheduler

from runtime import events


def test_many_wake_ups_keep_one_timer_going(monkeypatch):
    timer, clock = MagicMock(), MagicMock()
    monkeypatch.setattr(job_scheduler, "threading", MagicMock(Timer=timer))
    monkeypatch.setattr(events, "time", clock)
    scheduler = object.__new__(job_scheduler.JobScheduler)
    events.keep_one_timer(scheduler)

    for now, timers in [(5, 1), (5.1, 1), (5.9, 1), (6, 2), (6.5, 2)]:
        clock.monotonic.return_value = now
        scheduler._schedule_reevalutation(1)
        assert timer.call_count == timers
