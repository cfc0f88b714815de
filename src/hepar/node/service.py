"""Running the node until it is told to stop."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable

from hepar.node.config import Config
from hepar.node.delivery import Courier
from hepar.node.layout import drop_old_receipts, take_over
from hepar.node.privacy import describe, start_log
from hepar.node.processing import Processor
from hepar.node.receiver import listening
from hepar.node.spool import Spool
from hepar.segmenter import Segmenter

log = logging.getLogger(__name__)

_POLL_S = 0.05
_AFTER_ERROR_S = 5
_CHORES_EVERY_S = 3600
_FINISH_S = 20


def serve(config: Config) -> None:
    """Run until SIGINT or SIGTERM. This takes over the process's log, warnings and umask."""
    os.umask(0o077)
    warnings.simplefilter("ignore")  # pydicom's quote the values that they complain of.
    start_log()
    courier = Courier(config)
    segmenter = Segmenter(config.method, config.model, config.threads, config.device)
    processor = Processor(config, segmenter)
    with take_over(config.spool):
        spool = Spool(config)
        stop = threading.Event()
        workers = [
            threading.Thread(target=_repeat, args=(step, pause_s, stop), daemon=True)
            for step, pause_s in (
                (spool.tend, _POLL_S),
                (lambda: processor.work(spool), _POLL_S),
                (lambda: courier.work(spool), _POLL_S),
                (lambda: drop_old_receipts(config.spool), _CHORES_EVERY_S),
                (spool.report_failures, _CHORES_EVERY_S),
            )
        ]
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        with listening(config, spool):
            for worker in workers:
                worker.start()
            while not signals:
                time.sleep(_POLL_S)
            stop.set()
        deadline = time.monotonic() + _FINISH_S
        for worker in workers:
            worker.join(max(deadline - time.monotonic(), 0))
        log.info("Stopped. What is in the spool resumes at the next start.")


def _repeat(step: Callable[[], bool | None], pause_s: float, stop: threading.Event) -> None:
    """Call `step` again at once if it found work. An error, a full disk say, must not end it."""
    while not stop.is_set():
        try:
            if not step():
                stop.wait(pause_s)
        except Exception as error:
            log.error("Cannot update the spool. %s", describe(error))
            stop.wait(_AFTER_ERROR_S)
