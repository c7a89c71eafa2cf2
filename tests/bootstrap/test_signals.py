"""Where `run` waits for its job, the job receives each signal once and never outlives `run`."""

import fcntl
import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import run_python

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 120
JOB_PATH = Path(__file__).parent / "programs" / "signal_job.py"
SIGNAL_NAMES = [
    *("SIGINT", "SIGHUP", "SIGTERM", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU"),
    *("SIGURG", "SIGWINCH", "SIGCONT", "SIGABRT"),
]
# Signals are forwarded in order, so no duplicate of an earlier signal can arrive after this one.
BARRIER_SIGNAL = signal.SIGVTALRM


class RunningJob:
    """A `run` process whose job is `signal_job.py`."""

    def __init__(self, launcher):
        self.launcher = launcher
        pid, was_sighup_ignored = self.read_line().split()
        self.pid, self.was_sighup_ignored = int(pid), was_sighup_ignored == "True"

    def read_line(self):
        assert select.select([self.launcher.stdout], [], [], TIMEOUT_SECONDS)[0], "timed out"
        return self.launcher.stdout.readline().decode().strip()

    def read_signal_names(self):
        """Wait for one signal, and return its name and those of any signals that follow it."""
        first_name = self.read_line()
        self.launcher.send_signal(BARRIER_SIGNAL)
        return [first_name, *iter(self.read_line, BARRIER_SIGNAL.name)]


@contextmanager
def start_job(*options, job_arguments=(), prepare_process=os.setpgrp):
    command = [sys.executable, "-m", "shim", "run", *options, JOB_PATH, *job_arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, preexec_fn=prepare_process, **pipes) as launcher:
        try:
            yield RunningJob(launcher)
            launcher.stdin.close()
            launcher.wait(TIMEOUT_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)


def has_pending_signal(pid):
    fields = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return int(fields["ShdPnd"], 16) != 0


def wait_until(is_done):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not is_done():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


@pytest.fixture(scope="module")
def record_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("record") / "calls"
    code = "import transformers; transformers.ByT5Tokenizer()('a')"
    run_python("-m", "shim", "run", "--record", path, "-c", code)
    return path


@pytest.mark.parametrize("option", ["--report", "--record", "--verify"])
def test_signal_for_the_launcher_or_its_group_arrives_once(option, request, tmp_path):
    options = [option]
    if option != "--report":
        is_verify = option == "--verify"
        options.append(request.getfixturevalue("record_path") if is_verify else tmp_path / "calls")
    with start_job(*options) as job:
        for name in SIGNAL_NAMES:
            for send_signal in os.killpg, os.kill:
                send_signal(job.launcher.pid, signal.Signals[name])
                assert job.read_signal_names() == [name], send_signal
    assert job.launcher.returncode in ((1, 3) if option == "--verify" else (3,))


def test_terminal_signals_arrive_once():
    controller, terminal = os.openpty()

    def attach_terminal():
        os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

    with start_job("--report", prepare_process=attach_terminal) as job:
        for character, name in (b"\x03", "SIGINT"), (b"\x03", "SIGINT"), (b"\x1c", "SIGQUIT"):
            os.write(controller, character)
            assert job.read_signal_names() == [name]
        os.close(terminal)
        os.close(controller)  # On a hangup, the kernel signals only the session leader.
        assert sorted([job.read_line(), *job.read_signal_names()]) == ["SIGCONT", "SIGHUP"]


@pytest.mark.parametrize("send_signal", [os.kill, os.killpg])
def test_launcher_and_job_are_suspended_and_resumed_together(send_signal):
    with start_job("--report") as job:
        send_signal(job.launcher.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(job.launcher.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        os.kill(job.pid, signal.SIGWINCH)  # A running job would print this name immediately.
        assert not select.select([job.launcher.stdout], [], [], 0.2)[0]
        send_signal(job.launcher.pid, signal.SIGCONT)
        assert sorted([job.read_line(), *job.read_signal_names()]) == ["SIGCONT", "SIGWINCH"]


def test_group_signal_reaches_a_job_that_left_the_group():
    with start_job("--report", job_arguments=["--new-session"]) as job:
        os.killpg(job.launcher.pid, signal.SIGTERM)
        assert job.read_signal_names() == ["SIGTERM"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_signal_for_the_children_only_does_not_hide_a_later_one():
    with start_job("--report") as job:
        launcher_pid = job.launcher.pid
        child_pids = Path(f"/proc/{launcher_pid}/task/{launcher_pid}/children").read_text().split()
        for pid in map(int, child_pids):  # This is what `pkill -P` does.
            os.kill(pid, signal.SIGUSR1)
        assert job.read_signal_names() == ["SIGUSR1"]
        wait_until(lambda: not any(map(has_pending_signal, child_pids)))
        job.launcher.send_signal(signal.SIGUSR1)
        assert job.read_signal_names() == ["SIGUSR1"]


def test_job_inherits_an_ignored_signal_and_can_still_handle_it():
    def ignore_sighup():
        os.setpgrp()
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with start_job("--report", prepare_process=ignore_sighup) as job:
        assert job.was_sighup_ignored
        job.launcher.send_signal(signal.SIGUSR1)  # Its arrival shows that forwarding has started.
        assert job.read_signal_names() == ["SIGUSR1"]
        job.launcher.send_signal(signal.SIGHUP)
        assert job.read_signal_names() == ["SIGHUP"]


def test_job_is_killed_with_the_launcher(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # A killed launcher cannot remove its directory.
    with start_job("--report") as job:
        job.launcher.send_signal(signal.SIGUSR1)  # Its arrival shows that forwarding has started.
        assert job.read_signal_names() == ["SIGUSR1"]
        job.launcher.kill()
        assert job.read_line() == ""  # The end of stdout: no process holds the pipe any longer.
