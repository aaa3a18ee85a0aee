import signal

from support.fixtures import *  # noqa: F403

# nohup and a shell's & have these ignored, which every program under test would inherit.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)
