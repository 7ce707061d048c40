"""What a run prints: its progress, warnings and failures. Snakemake's log file keeps the rest."""

import logging
import re
import sys
import time
from collections.abc import Callable
from typing import Any

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import get_event, logger
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

# The notices of Snakemake that explain a wait, or why the run ends.
_NOTICES = re.compile("Creating conda env|Trying to restart|Terminating|Will exit|Nothing to be")
# Where output is piped, a line is printed for each tenth of the steps, or after this long.
_SECONDS_BETWEEN_LINES = 300


def when_nothing_to_do(call: Callable[[], None]) -> None:
    """Call a function if the run is up to date, in which case Snakemake skips `onsuccess`."""

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.msg == NOTHING_TO_BE_DONE_MSG:
                call()

    logger.addHandler(Listener())


class BriefScreen(logging.Filter):
    """Shows a line of progress in place of Snakemake's account of each job."""

    def __init__(self, workflow: Any) -> None:
        super().__init__()
        self._is_running, self._bar = False, tqdm(disable=True)
        self._running: dict[int, str] = {}
        self._started = self._printed_at = time.monotonic()
        self._printed_tenth = 0
        self._logs = workflow.logger_manager.get_logfile()
        asked = workflow.output_settings
        # Whoever uses one of Snakemake's flags on output gets what that flag promises.
        if not (asked.quiet or asked.verbose or asked.printshellcmds or asked.debug_dag):
            for handler in logger.handlers:
                if handler.name == "DefaultStreamHandler":
                    handler.addFilter(self)

    def filter(self, record: Any) -> bool:
        event = get_event(record)
        # Commands that run no job, such as --summary and --lint, never send this event.
        self._is_running |= event == LogEvent.WORKFLOW_STARTED
        if not self._is_running:
            return True
        if event == LogEvent.RUN_INFO:
            self._start(record.stats["total"])
        elif event == LogEvent.JOB_INFO:
            self._running[record.jobid] = record.rule_name
            self._draw(self._bar.n)
        elif event == LogEvent.JOB_FINISHED:
            self._running.pop(record.job_id, None)
        elif event == LogEvent.JOB_ERROR:
            self._running.pop(record.jobid, None)
        elif event == LogEvent.PROGRESS:
            self._draw(record.done)
            self._print_line(record.done, record.total)
        is_shown = record.levelno > logging.INFO or bool(_NOTICES.match(str(record.msg)))
        if is_shown:
            self._bar.clear()
        return is_shown

    def close(self) -> None:
        self._bar.close()

    def _start(self, total: int) -> None:
        print(f"Steps to run: {total}. The log: {', '.join(self._logs)}", file=sys.stderr)
        # Steps differ too much in length for an estimate of the time left.
        layout = "{n} of {total} steps |{bar:20}| {elapsed} {desc}"
        self._bar = tqdm(
            total=total, bar_format=layout, disable=None, delay=1, mininterval=0, miniters=0
        )

    def _draw(self, done: float) -> None:
        self._bar.set_description_str(", ".join(sorted(set(self._running.values()))), False)
        self._bar.update(done - self._bar.n)

    def _print_line(self, done: int, total: int) -> None:
        now, tenth = time.monotonic(), 10 * done // total
        is_due = tenth > self._printed_tenth or now - self._printed_at > _SECONDS_BETWEEN_LINES
        if is_due and not sys.stderr.isatty():
            self._printed_tenth, self._printed_at = tenth, now
            elapsed = tqdm.format_interval(now - self._started)
            print(f"{done} of {total} steps done after {elapsed}", file=sys.stderr)
