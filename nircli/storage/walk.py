"""Walk once over every object in a file, and refuse what is unsafe."""

import posixpath
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import h5py
from h5py import h5a, h5d, h5g, h5l, h5o

from nircli import progress, watchdog
from nircli.errors import NirError
from nircli.model.tensor import Tensor
from nircli.storage import forking
from nircli.storage.datasets import Datasets
from nircli.storage.source import HDF5_ERRORS, Source, decode
from nircli.storage.tensors import (
    AttributeTensor,
    SmallTensor,
    dtype_name,
)

MOST_DEPTH = 100
MOST_OBJECTS = 5_000_000
_LEAST_LINKS_TO_SHARE = 200
_MOST_LINK_HOPS = 16

# Its name, its kind, and the address that a hard link leads to.
_Link = tuple[bytes, int, int]


@dataclass(slots=True)
class Group:
    """An HDF5 group as it was read. `place` is its path in the file."""

    place: bytes
    members: dict[str, "Group | Tensor"] = field(default_factory=dict)
    # Keyed by (member, attribute); "" is the group itself. A subgroup keeps its own.
    attributes: dict[tuple[str, str], Tensor] = field(default_factory=dict)


class _Share(NamedTuple):
    """What another process found, in its share of a group's members."""

    group: Group
    seen_groups: set[int]
    objects: int
    declared: int


def read_tree(source: Source) -> Group:
    with source.reading(b"/"):
        walker = _Walker(source)
        root = walker.group(h5g.open(source.file.id, b"/"), b"", 0)
    walker.resolve_soft_links(root)
    return root


class _Walker:
    """Reads groups with h5py's low-level API, which takes half the time on many small datasets."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.datasets = Datasets(source)
        self.objects = 0
        self.is_sharing = False
        self.dataset_names: set[bytes] = set()
        self.seen_groups: set[int] = {h5o.get_info(source.file.id).addr}
        self.soft_links: dict[bytes, tuple[Group, str, bytes]] = {}

    def group(self, handle: h5g.GroupID, place: bytes, depth: int) -> Group:
        if depth > MOST_DEPTH:
            raise self.source.unreasonable(f"its groups nest more than {MOST_DEPTH} deep")
        found = Group(place)
        if h5a.get_num_attrs(handle):
            self._attributes(found, "", h5py.Group(handle))
        links = self._links(handle)
        if len(links) < _LEAST_LINKS_TO_SHARE or self.is_sharing:
            for link in links:
                self._member(found, handle, *link, depth)
        else:
            self.is_sharing = True
            self.source.make_room(len(links))
            self._many_members(found, handle, links, depth)
            self.is_sharing = False
        return found

    def _many_members(
        self, found: Group, handle: h5g.GroupID, links: list[_Link], depth: int
    ) -> None:
        """Read a large group, with its members shared out among several processes."""

        def walk(share: list[_Link]) -> _Share | None:
            alone = _Walker(self.source)
            group = Group(found.place)
            alone.is_sharing = True
            for link in share:
                alone._member(group, handle, *link, depth)
            counts = alone.objects, alone.datasets.declared
            groups = alone.seen_groups - {h5o.get_info(self.source.file.id).addr}
            return None if alone.soft_links else _Share(group, groups, *counts)

        # Share them out in short runs: sorted by name, large nodes come together, or alternate.
        run = len(links) // 100 + 1
        shares: list[list[_Link]] = [[] for _ in range(forking.processes)]
        for index, link in enumerate(links):
            shares[index // run % len(shares)].append(link)
        with (
            forking.forked([partial(walk, share) for share in shares[1:]], self.source) as results,
            progress.task(f"Reading {self.source.label}", len(shares[0])),
        ):
            # This process reads the first share, and any share that another could not finish.
            for share, result in zip(shares, [lambda: None, *results], strict=True):
                if not self._adopt(found, result()):
                    for link in share:
                        self._member(found, handle, *link, depth)
                        progress.advance(1)
        names = (decode(link) for link, _, _ in links)
        found.members = {name: found.members[name] for name in names if name in found.members}

    def _adopt(self, found: Group, share: _Share | None) -> bool:
        """Add another process's result. Return False if the share must be read here instead."""
        if (
            share is None
            or not share.seen_groups.isdisjoint(self.seen_groups)
            or not share.group.members.keys().isdisjoint(found.members)
            or self.objects + share.objects > MOST_OBJECTS
        ):
            return False
        self.seen_groups |= share.seen_groups
        self.objects += share.objects
        self.datasets.declare(share.declared, found.place)
        found.members |= share.group.members
        found.attributes |= share.group.attributes
        return True

    def _links(self, handle: h5g.GroupID) -> list[_Link]:
        links: list[_Link] = []

        def note(name: bytes, info: h5l.LinkInfo) -> bool | None:
            links.append((name, info.type, info.u))
            if not len(links) % 1024:
                watchdog.beat()
            return True if self.objects + len(links) > MOST_OBJECTS else None

        handle.links.iterate(note, info=True)
        self.objects += len(links)
        if self.objects > MOST_OBJECTS:
            raise self.source.unreasonable(f"it holds more than {MOST_OBJECTS:,} objects")
        return links

    def _member(
        self, parent: Group, handle: h5g.GroupID, link: bytes, kind: int, address: int, depth: int
    ) -> None:
        place = parent.place + b"/" + link
        name = sys.intern(decode(link))
        watchdog.beat()
        try:
            if b"/" in link or link == b"." or name in parent.members:
                raise ValueError("a link has an impossible name")
            if kind == h5l.TYPE_SOFT:
                self.soft_links[place] = parent, name, handle.links.get_val(link)
                return
            if kind != h5l.TYPE_HARD:
                raise self.source.outside(place, "an external link")
            member = self._open(handle, link)
            if isinstance(member, h5g.GroupID):
                if address in self.seen_groups:
                    raise self._reached_twice(place)
                self.seen_groups.add(address)
                # A subgraph takes two groups, but counts as one level.
                is_node_list = link == b"nodes" and not parent.place.endswith(b"/nodes")
                inner_depth = depth if is_node_list else depth + 1
                parent.members[name] = self.group(member, place, inner_depth)
            elif isinstance(member, h5d.DatasetID):
                parent.members[name] = self.datasets.tensor(member, place)
                if h5a.get_num_attrs(member):
                    self._attributes(parent, name, h5py.Dataset(member))
            else:
                named = f"named type {dtype_name(member.dtype)}"
                parent.members[name] = SmallTensor(self.source, place, (0,), named, ())
        except HDF5_ERRORS as error:
            raise self.source.damage(place, error) from None

    def _open(self, handle: h5g.GroupID, link: bytes) -> Any:
        """Open a member. If its name was a dataset's before, try that first, which is quicker."""
        if link in self.dataset_names:
            with suppress(*HDF5_ERRORS):
                return h5d.open(handle, link)
        member = h5o.open(handle, link)
        if isinstance(member, h5d.DatasetID):
            self.dataset_names.add(link)
        return member

    def _attributes(self, group: Group, member: str, owner: h5py.HLObject) -> None:
        for name in owner.attrs:
            watchdog.beat()
            text = decode(name) if isinstance(name, bytes) else name
            group.attributes[member, text] = AttributeTensor(owner, name)

    def resolve_soft_links(self, root: Group) -> None:
        """Follow the soft links in the tree that was read, so that libhdf5 never follows one."""
        for place, (parent, name, _) in self.soft_links.items():
            target = place
            for _hop in range(_MOST_LINK_HOPS):
                if target in self.soft_links:
                    holder, _, text = self.soft_links[target]
                    target = posixpath.normpath(posixpath.join(holder.place or b"/", text))
            found: Group | Tensor | None = root
            for step in filter(None, decode(target).split("/")):
                found = found.members.get(step) if isinstance(found, Group) else None
            if isinstance(found, Group):
                raise self._reached_twice(place)
            if found is None:
                raise self.source.refusal(f"{decode(place)} is a link that leads nowhere")
            self.datasets.declare(found.nbytes, place)
            parent.members[name] = found

    def _reached_twice(self, place: bytes) -> NirError:
        return self.source.unreasonable(f"the group at {decode(place)} is reached twice")
