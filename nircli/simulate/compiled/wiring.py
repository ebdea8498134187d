"""The buffers between the kernels of one block, and the calls that convert them."""

from collections.abc import Callable, Sequence

import numpy as np

from nircli.simulate.compiled.buffer import Buffer, Order
from nircli.simulate.compiled.code import Code
from nircli.simulate.compiled.elementwise import add_up, reorder
from nircli.simulate.compiled.events import Events, list_events
from nircli.simulate.compiled.inlet import Inlet
from nircli.simulate.compiled.loading import Call, load

# Runs the steps from the first number up to the second.
Action = Callable[[int, int], None]


class Wiring:
    """The buffers of a plan, and the calls that fill them.

    `actions` run a stretch, in order. A conversion is added once, however many nodes need it.
    """

    def __init__(self, steps: int, samples: int, dtype: str) -> None:
        self.steps = steps
        self.samples = samples
        self.dtype = dtype
        self.actions: list[Action] = []
        self.event_inlets: dict[int, Inlet] = {}
        self._reordered: dict[tuple[int, Order], Buffer] = {}
        self._events: dict[tuple[int, Order], Events] = {}

    def new(self, order: Order, dtype: str) -> Buffer:
        return Buffer.empty(self.steps, self.samples, order, dtype)

    def array(self, x: Buffer, order: Order) -> Buffer:
        """Return the signal as an array in this order."""
        if inlet := self.event_inlets.get(x.address):
            inlet.needs_array = True
        if x.order.lies_like(order):
            return Buffer(x.values, order)
        if (x.address, order) not in self._reordered:
            self._reordered[x.address, order] = out = self.new(order, x.dtype)
            self.actions.append(reorder(x, out))
        return self._reordered[x.address, order]

    def events(self, x: Buffer, order: Order) -> tuple[Events, Buffer | None]:
        """Return the signal as lists in this order, and also as an array if there is one."""
        inlet = self.event_inlets.get(x.address)
        array = None if inlet else self.array(x, order)
        if (x.address, order) not in self._events:
            events = Events.empty(self.steps * self.samples, order.size, self.dtype)
            self._events[x.address, order] = events
            if inlet:
                inlet.lists[order] = events
            elif array:
                self.actions.append(list_events(array.values, events))
        return self._events[x.address, order], array

    def sum(self, parts: Sequence[Buffer], order: Order) -> Buffer:
        """Return the sum of some signals in the model's dtype, as a new buffer."""
        out = self.new(order, self.dtype)
        self.copy(parts, out)
        return out

    def copy(self, parts: Sequence[Buffer], out: Buffer) -> None:
        self.actions.append(add_up([self.array(part, out.order) for part in parts], out))

    def close_loop(self, start: int) -> None:
        """Let the actions from `start` on take turns, one step at a time."""
        members = self.actions[start:]
        calls = [each for each in members if isinstance(each, Call)]
        if len(calls) == len(members):
            table = np.array([(c.kernel.address, c.table_address) for c in calls], np.int64)
            loop: Action = load(taking_turns).bind(len(calls), table).keeping(calls)
        else:

            def loop(first: int, stop: int) -> None:
                for step in range(first, stop):
                    for action in members:
                        action(step, step + 1)

        self.actions[start:] = [loop]


def taking_turns(code: Code) -> None:
    count, table = code.number(), code.array("int64")
    for step in code.steps():
        for number in code.range(0, count):
            code.call(table.load(2 * number), table.load(2 * number + 1), step, step + 1)
