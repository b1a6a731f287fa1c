"""Buffers for graph searches over the map. Visit IDs avoid clearing them between searches."""

from typing import NamedTuple

import numpy as np

from fire_sim.jit import Array, Record, RecordArray, inline
from fire_sim.jit.records import Int32

MAX_QUEUE_SIZE = 2**23


class SearchNode(Record):
    """The search state of one cell."""

    visit_id: Int32  # the other fields are valid only if this is from the current search
    cost: Int32
    ticks: Int32
    direction: Int32  # the direction of the step that reached the cell


class _VisitCounter(Record):
    """The most recent visit ID."""

    last: int


class SearchBuffers(NamedTuple):
    """The buffers that all searches of one workspace share."""

    nodes: RecordArray[SearchNode]  # one for each cell
    queue: Array
    visit_counter: _VisitCounter


def create_search_buffers(cell_count: int) -> SearchBuffers:
    """Allocate search buffers for a padded map of `cell_count` cells."""
    queue = np.zeros(min(8 * cell_count, MAX_QUEUE_SIZE), np.int64)
    return SearchBuffers(SearchNode.create_array(cell_count), queue, _VisitCounter.create_zeroed())


@inline
def next_visit_id(search: SearchBuffers) -> int:
    """Return a visit ID such that no node has either that ID or the ID plus 1."""
    if search.visit_counter.last > 2**31 - 8:
        for node in search.nodes:
            node.visit_id = 0
        search.visit_counter.last = 0
    search.visit_counter.last += 2
    return int(search.visit_counter.last)
