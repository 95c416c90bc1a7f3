"""A real pseudo-terminal, and the screen that a person would see on it."""

import time
from contextlib import contextmanager, suppress

import pexpect
import pyte


class _Screen(pyte.Screen):
    def __init__(self, answer):
        super().__init__(120, 40)
        self.write_process_input = answer

    def report_device_status(self, mode, private=False):
        if not private:
            super().report_device_status(mode)

    def select_graphic_rendition(self, *attributes, private=False):
        """Only the text matters."""


class Terminal:
    def __init__(self, child):
        self.child = child
        self._screen = _Screen(child.send)
        self._stream = pyte.ByteStream(self._screen)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display)

    def wait_for(self, *texts, seconds=120):
        """The first of `texts` that is on the screen."""
        deadline = time.monotonic() + seconds
        while not (found := [text for text in texts if text in self.text]):
            assert time.monotonic() < deadline, f"no {texts} on the screen:\n{self.text}"
            assert self._read(0.2), f"it ended with no {texts} on the screen:\n{self.text}"
        return found[0]

    def settle(self, seconds=1.0):
        """A UI takes keys that come with the text before them for a paste."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self._read(0.1):
            pass

    def press(self, keys):
        self.settle()
        self.child.send(keys)

    def _read(self, seconds):
        try:
            with suppress(pexpect.TIMEOUT):
                self._stream.feed(self.child.read_nonblocking(65536, seconds))
        except pexpect.EOF:
            return False
        return True


@contextmanager
def terminal(*argv, **options):
    child = pexpect.spawn(
        str(argv[0]), [str(word) for word in argv[1:]], dimensions=(40, 120), **options
    )
    try:
        yield Terminal(child)
    finally:
        child.close(force=True)
