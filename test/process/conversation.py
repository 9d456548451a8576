"""Two traffic_peer processes that send to each other, and the audit of what they report."""

import collections
import contextlib
import itertools
import os
import unittest

from programs import Running, wait_until

TAGS = range(3)  # One for each size of message.
FAILURES = ("doubtful", "unsent")

Event = collections.namedtuple("Event", "kind tag id cause")


def life_of(message_id):
    return message_id >> 32


class Side:
    """One address, and the processes that have held it in turn."""

    _life_numbers = itertools.count(1)

    def __init__(self, resources, mode, *addresses):
        self._resources = resources
        self._mode = mode
        self._addresses = addresses
        self._events = []

    def start(self, backend):
        self.life = next(self._life_numbers)
        self.process = self._resources.enter_context(
            Running("traffic_peer", self._mode, backend, self.life, *self._addresses))
        self._lines_read = 1

    def kill(self):
        self.process.kill()
        self.events()

    def events(self):
        """What all its lives have reported so far."""
        lines = self.process.lines()
        for line in lines[self._lines_read:]:
            kind, tag, message_id, *cause = line.split(maxsplit=3)
            if not message_id.isdigit():
                raise AssertionError("traffic_peer said:\n" + "\n".join(lines[self._lines_read:][-40:]))
            self._events.append(Event(kind, int(tag), int(message_id), "".join(cause)))
        self._lines_read = len(lines)
        return self._events

    def ids(self, *kinds):
        return [event.id for event in self.events() if event.kind in kinds]

    def failures(self, since=0):
        return [event for event in self.events()[since:] if event.kind in FAILURES]


class ConversationTest(unittest.TestCase):
    def begin(self, mode, backend="auto"):
        resources = contextlib.ExitStack()
        self.addCleanup(resources.close)
        # A loopback address of our own, and ports below the ephemeral range: nobody takes them between two lives.
        host = "127." + ".".join(map(str, (os.getpid() | 1 << 22).to_bytes(3, "big")))
        self.server = Side(resources, mode, f"{host}:14793")
        self.client = Side(resources, mode, f"{host}:14794", f"{host}:14793")
        self.server.start(backend)
        self.client.start(backend)
        self.await_traffic()

    def await_traffic(self):
        """Waits until the present lives have each sent and received a further message of every size."""
        pairs = ((self.server, self.client), (self.client, self.server))
        marks = [len(side.events()) for side, _ in pairs]
        for (side, other), mark in zip(pairs, marks):
            missing = {(kind, tag, sender.life) for tag in TAGS
                       for kind, sender in (("sent", side), ("received", other))}

            def nothing_missing():
                nonlocal mark
                other.events()  # Fails if it has crashed.
                fresh = side.events()[mark:]
                mark += len(fresh)
                missing.difference_update((event.kind, event.tag, life_of(event.id)) for event in fresh)
                return not missing

            try:
                wait_until("traffic", nothing_missing)
            except AssertionError as error:
                self.fail(f"{error}; life {side.life} lacks {sorted(missing)}; last failures: {side.failures()[-3:]}")

    def assert_acknowledged_messages_arrive(self, sender, receiver):
        missing = set(sender.ids("sent"))
        wait_until("every acknowledged message", lambda: missing.issubset(receiver.ids("received")), period=0.05)

    def assert_whole_and_at_most_once(self):
        for sender, receiver in ((self.server, self.client), (self.client, self.server)):
            self.assertEqual(receiver.ids("damaged"), [])
            received = collections.Counter(receiver.ids("received"))
            self.assertEqual([each for each, count in received.items() if count > 1], [], "delivered twice")
            self.assertEqual(received.keys() & sender.ids("unsent"), set(), "delivered, though reported as unsent")
