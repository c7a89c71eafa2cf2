"""Prints its pid, and then the name of each signal that it receives, until stdin is closed."""

import os
import select
import signal
import sys

if "--new-session" in sys.argv:
    os.setsid()
# A Python handler can run once for two signals, but the wakeup pipe gets one byte for each.
read_descriptor, write_descriptor = os.pipe()
os.set_blocking(write_descriptor, False)
signal.set_wakeup_fd(write_descriptor)
was_sighup_ignored = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
for signal_number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP}:
    signal.signal(signal_number, lambda *_: None)

print(os.getpid(), was_sighup_ignored, flush=True)
while read_descriptor in select.select([read_descriptor, sys.stdin], [], [])[0]:
    print(signal.Signals(os.read(read_descriptor, 1)[0]).name, flush=True)
sys.exit(3)
