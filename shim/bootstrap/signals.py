"""Runs a child process that receives each signal once, as if it were this process.

The child stays in this process group, so that the terminal and job control work as usual. A signal
for the whole group, such as Ctrl-C, therefore reaches it directly, and only a signal for this
process alone must be forwarded. A handler cannot distinguish the two. A third process in the group
can: if that monitor has received the signal too, then so has the child.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import Iterable, Iterator, Mapping, Sequence

# The signals that cannot be caught, or that report an event in the receiving process itself.
_UNFORWARDED_SIGNAL_NAMES = (
    *("SIGKILL", "SIGSTOP", "SIGCHLD", "SIGPIPE", "SIGTTIN", "SIGTTOU", "SIGXFSZ"),
    *("SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSYS", "SIGTRAP"),
)

# Schedulers and `pkill` signal processes one at a time, so the monitor may receive a signal later.
_DELIVERY_DELAY_SECONDS = 0.05

# The monitor reads the child's pid, and then answers one query for each signal number. It discards
# a signal that is not queried for a second, which the parent cannot have received: that signal
# would hide a later one. The input ends only if the parent is killed, and then so is the child.
_MONITOR_SOURCE = """\
import os, select, signal
def consume_signal(number):
    is_pending = number in signal.sigpending()
    while number in signal.sigpending():
        signal.sigwait([number])
    return is_pending
queries = open(0, "rb", buffering=0)
child_pid = int(queries.readline())
while True:
    pending_signals = signal.sigpending()
    if not select.select([queries], [], [], 1)[0]:
        for number in pending_signals:
            consume_signal(number)
        continue
    query = queries.readline()
    if not query:
        break
    print(int(consume_signal(int(query))), flush=True)
os.kill(child_pid, signal.SIGKILL)
"""


def run_child_process(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run `command` with all inheritable file descriptors, and return its `returncode`."""
    if sys.platform == "win32":
        # The console sends these to every attached process, and Windows has no other signals.
        with _catch_signals([signal.SIGINT, signal.SIGBREAK]):
            return subprocess.call(command, env=environment, close_fds=False)

    unforwarded = {getattr(signal, name) for name in _UNFORWARDED_SIGNAL_NAMES}
    forwarded = signal.valid_signals() - unforwarded
    ignored = {number for number in forwarded if signal.getsignal(number) is signal.SIG_IGN}
    with ExitStack() as stack:
        wakeup_descriptor = stack.enter_context(_open_wakeup_pipe())
        stack.enter_context(_catch_signals({signal.SIGCHLD, *forwarded} - ignored))
        monitor = _GroupMonitor(command[1:], forwarded)
        stack.callback(monitor.close)
        child = subprocess.Popen(command, env=environment, close_fds=False)
        monitor.set_child_pid(child.pid)
        # The child has inherited the ignored and blocked signals, as `nohup` requires. It may still
        # install a handler for them, so they are forwarded too.
        stack.enter_context(_catch_signals(ignored))
        stack.enter_context(_set_signal_mask(()))
        while child.poll() is None:
            _forward_signals(_read_signals(wakeup_descriptor), child, monitor)
        return child.returncode


class _GroupMonitor:
    """A process in this process group that blocks signals, and reports which ones are pending."""

    def __init__(self, child_arguments: Sequence[str], signal_numbers: Iterable[int]) -> None:
        # With the child's arguments, the monitor matches a `pkill -f` pattern if the child does.
        command = [sys.executable, "-I", "-S", "-c", _MONITOR_SOURCE, *child_arguments]
        with _set_signal_mask(signal_numbers):  # The new process inherits the mask.
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )

    def set_child_pid(self, pid: int) -> None:
        self._send_number(pid)

    def consume_signal(self, signal_number: int) -> bool:
        """Return whether the monitor has received `signal_number` since the previous query."""
        assert self._process.stdout
        self._send_number(signal_number)
        return self._process.stdout.readline() == b"1\n"

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _send_number(self, number: int) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # If the monitor was killed, every signal is forwarded.
            self._process.stdin.write(b"%d\n" % number)


@contextmanager
def _catch_signals(signal_numbers: Iterable[int]) -> Iterator[None]:
    """Replace the default actions with an empty handler, so that only the wakeup pipe sees them."""
    with ExitStack() as stack:
        for signal_number in signal_numbers:
            # Python cannot restore a handler that C code installed, for which this returns None.
            if signal.getsignal(signal_number) is not None:
                previous_handler = signal.signal(signal_number, lambda *_: None)
                stack.callback(signal.signal, signal_number, previous_handler)
        yield


@contextmanager
def _set_signal_mask(blocked_signals: Iterable[int]) -> Iterator[None]:
    previous_mask = signal.pthread_sigmask(signal.SIG_SETMASK, blocked_signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


@contextmanager
def _open_wakeup_pipe() -> Iterator[int]:
    """Yield a file descriptor that receives the number of each caught signal as one byte."""
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    previous_descriptor = signal.set_wakeup_fd(write_descriptor)
    try:
        yield read_descriptor
    finally:
        signal.set_wakeup_fd(previous_descriptor)
        os.close(read_descriptor)
        os.close(write_descriptor)


def _read_signals(wakeup_descriptor: int) -> list[int]:
    """Wait for a signal, and return the distinct signals that arrive within the delivery delay."""
    signal_numbers = os.read(wakeup_descriptor, 1)
    if signal_numbers[0] != signal.SIGCHLD:
        time.sleep(_DELIVERY_DELAY_SECONDS)
        os.set_blocking(wakeup_descriptor, False)
        with suppress(BlockingIOError):
            signal_numbers += os.read(wakeup_descriptor, 4096)
        os.set_blocking(wakeup_descriptor, True)
    # As in the kernel, the later of SIGTSTP and SIGCONT discards the earlier.
    job_control = signal.SIGTSTP, signal.SIGCONT
    other_signals = [number for number in signal_numbers if number not in job_control]
    last_job_control = [number for number in signal_numbers if number in job_control][-1:]
    distinct_signals = dict.fromkeys(other_signals + last_job_control)
    return [number for number in distinct_signals if number != signal.SIGCHLD]


def _forward_signals(
    signal_numbers: Iterable[int], child: subprocess.Popen[bytes], monitor: _GroupMonitor
) -> None:
    for signal_number in signal_numbers:
        is_group_signal = monitor.consume_signal(signal_number)
        with suppress(ProcessLookupError):  # The child has already exited.
            if not is_group_signal or os.getpgid(child.pid) != os.getpgrp():
                child.send_signal(signal_number)
        if signal_number == signal.SIGTSTP:
            _suspend_process()


def _suspend_process() -> None:
    """Take the default action for SIGTSTP, because the shell waits for this process to stop."""
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, handler)
