"""What `drive` asks of a back end: start a block of samples, and advance it by some steps."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from nircli.model.tensor import Array
from nircli.simulate import counting

if TYPE_CHECKING:
    from nircli.simulate.program import Program


class Signal(NamedTuple):
    """A node's output, or its membrane."""

    path: str
    is_membrane: bool = False

    @property
    def name(self) -> str:
        return f"{self.path}:v" if self.is_membrane else self.path


class Needs(NamedTuple):
    """What is wanted of a run, besides the signals of Inputs, neuron layers and Outputs.

    The nodes in `given` are not run: `advance` gets their signals.
    """

    signals: Collection[Signal] = ()
    given: Collection[str] = ()
    counts_operations: bool = False


class LazySignals(Mapping[str, Array]):
    """Signals by path, each of which is fetched when it is first looked up."""

    def __init__(self, paths: Collection[str], fetch: Callable[[str], Array]) -> None:
        self._paths, self._fetch = paths, fetch
        self._fetched: dict[str, Array] = {}

    def __getitem__(self, path: str) -> Array:
        if path not in self._fetched:
            if path not in self._paths:
                raise KeyError(path)
            self._fetched[path] = self._fetch(path)
        return self._fetched[path]

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


class Stretch(NamedTuple):
    """What one program did in some steps. The arrays are valid only until the next `advance`.

    Each is steps × shape × samples, but may be a view of memory in another order, which `reshape`
    would copy. `new_counter` gives the quickest way to count it.
    """

    outputs: Mapping[str, Array]
    membranes: Mapping[str, Array]
    new_counter: Callable[[Array], counting.Counter] = counting.NumpyCounter

    def of(self, signal: Signal) -> Array:
        return (self.membranes if signal.is_membrane else self.outputs)[signal.path]


@dataclass
class Totals:
    """What a back end counted over a whole block.

    `counts` has what a chip clipped, by a node's path and words such as "clipped spikes".
    """

    synaptic_ops: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, other: "Totals") -> None:
        self.synaptic_ops += other.synaptic_ops
        self.counts.update(other.counts)


class Footprint(NamedTuple):
    """The values that one sample needs, from which the sizes of blocks and stretches follow.

    `sizes` has each node's signal at one step. `scratch` is also needed for each step, and `kept`
    only once. A back end that `is_compiled` does at most `products` multiplications in a step, and
    takes an input of bytes as it is. One that `takes_events` gets them as a `SparseSignal`.
    """

    sizes: list[int]
    scratch: int = 0
    kept: int = 0
    has_large_weights: bool = False
    is_compiled: bool = False
    takes_events: bool = False
    products: int = 0


class StartAgain(Exception):
    """The back end needs more room than it took for this block, and will take it the next time."""


class State(Protocol):
    """One block of samples, part of the way through time."""

    def advance(self, inputs: Mapping[str, Array], given: Mapping[str, Array]) -> Stretch:
        """Run the next steps. `inputs` has steps × shape × samples for each Input."""

    def finish(self) -> Totals:
        """Return the block's counts, or refuse a run in which something overflowed."""


class Backend(Protocol):
    """A program with its weights in memory. Several threads may each start a block."""

    @property
    def program(self) -> "Program": ...

    def footprint(self, given: Collection[str] = ()) -> Footprint:
        """Load the weights, and say how much room a sample takes without the `given` nodes."""

    def start(self, samples: int, needs: Needs) -> State: ...
