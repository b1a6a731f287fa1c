"""Incremental connected-component labelling of the ignited cells into separate fires.

Each fire is a `FireCluster` of the task state, and its cells store that cluster's index as their
`cluster_id`. A cell belongs to the cluster of the neighbours that ignited before it, so two
clusters merge when they meet.
"""

import math

from fire_sim.core import grid
from fire_sim.core.grid import CUT, IGNITED
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import MAX_CLUSTERS, FireCluster, get_cluster_indices
from fire_sim.fire import containment, spread
from fire_sim.jit import inline, jitable
from fire_sim.jit.intrinsics import find_lowest_bit

SPOT_MERGE_DISTANCE_CELLS = 12
"""A spot fire this close to an unenclosed cluster, with no barrier between, joins that cluster."""


@inline
def get_cluster(episode: Episode, cluster_index: int) -> FireCluster:
    return episode.task_state.clusters[cluster_index]


@inline
def is_cluster_open(episode: Episode, cluster_index: int) -> bool:
    """Return whether a cluster is in use and not enclosed."""
    cluster = get_cluster(episode, cluster_index)
    return bool(cluster.cell_count and not cluster.is_enclosed)


@inline
def get_active_cluster(episode: Episode) -> FireCluster:
    """Return the active crew's cluster, as of the last `update_clusters`."""
    return get_cluster(episode, episode.task_state.active_cluster)


@inline
def is_in_active_cluster(episode: Episode, cell: int) -> bool:
    """Return whether `cell` is ignited, uncut and in the active crew's cluster."""
    if episode.fire.cell_flags[cell] & (IGNITED | CUT) != IGNITED:
        return False
    return (
        not episode.parameters.has_multiple_fires
        or episode.fire.cells[cell].cluster_id == episode.task_state.active_cluster
    )


@jitable
def update_clusters(episode: Episode) -> None:
    """Add the cells that ignited since the last call to the clusters, and update their geometry."""
    state, fire, needs_enclosure_check = episode.task_state, episode.fire, False
    cluster_index = (
        1 if state.clustered_cell_count else _allocate_cluster(episode, fire.ignited_cells[0])
    )
    for ignition_index in range(state.clustered_cell_count, fire.counters.ignited_count):
        cell = fire.ignited_cells[ignition_index]
        if episode.parameters.has_multiple_fires:
            if fire.cells[cell].ignited_at:
                cluster_index, has_changed = _label_cell(episode, ignition_index)
                needs_enclosure_check |= has_changed
            fire.cells[cell].cluster_id = cluster_index
        _add_cell(episode, get_cluster(episode, cluster_index), cell)
    state.clustered_cell_count = fire.counters.ignited_count
    needs_enclosure_check |= state.checked_closing_count != episode.status.closing_count
    state.checked_closing_count = episode.status.closing_count
    for cluster_index in get_cluster_indices(episode.task_state):
        cluster = get_cluster(episode, cluster_index)
        if cluster.cell_count:
            _update_geometry(episode, cluster)
            if (
                needs_enclosure_check
                and episode.parameters.has_multiple_fires
                and not cluster.is_enclosed
            ):
                cluster.is_enclosed = containment.is_enclosed(
                    fire, episode.search, cluster_index, episode.parameters.final_cells
                )


@jitable
def _allocate_cluster(episode: Episode, cell: int) -> int:
    """Allocate an empty cluster at `cell` and return its index, or 0 if all are in use."""
    state, cluster_index = episode.task_state, 0
    if state.cluster_count < MAX_CLUSTERS:
        state.cluster_count += 1
        cluster_index = state.cluster_count
    for candidate_index in range(0) if cluster_index else get_cluster_indices(episode.task_state):
        cluster_index = cluster_index or candidate_index * (
            get_cluster(episode, candidate_index).cell_count == 0
        )
    if cluster_index:
        cluster = get_cluster(episode, cluster_index)
        cluster.cell_count = cluster.row_sum = cluster.col_sum = cluster.merged_into = 0
        cluster.north = cluster.east = cluster.south = cluster.west = cell
        cluster.east_col = cluster.west_col = grid.get_position(cell, episode.fire.terrain.stride)[
            1
        ]
        cluster.is_enclosed, cluster.assignment_score = False, 0.0
    return cluster_index


@jitable
def _label_cell(episode: Episode, ignition_index: int) -> tuple[int, bool]:
    """Return the cluster index for the cell `fire.ignited[ignition_index]`.

    The second result is True if the cell merged clusters or is a spot fire.
    """
    fire, cluster_index, has_merged = episode.fire, 0, False
    cell = fire.ignited_cells[ignition_index]
    # Distant neighbours count only if no adjacent cell can have ignited this one.
    for long_steps in 0, grid.LONG_STEP_MASK:
        direction_mask = spread.get_heat_direction_mask(fire, cell, IGNITED, long_steps)
        while direction_mask:
            source = fire.cells[
                grid.get_neighbour(cell, find_lowest_bit(direction_mask), fire.terrain.stride)
            ]
            direction_mask &= direction_mask - 1
            if (source.cluster_id != cluster_index) & (
                source.ignited_at < fire.cells[cell].ignited_at
            ):
                has_merged |= cluster_index != 0
                cluster_index = (
                    _merge_clusters(episode, cluster_index, source.cluster_id, ignition_index)
                    if cluster_index
                    else int(source.cluster_id)
                )
        if cluster_index:
            return cluster_index, has_merged
    cluster_index, is_attached = _find_nearest_cluster(episode, cell)
    return (0 if is_attached else _allocate_cluster(episode, cell)) or cluster_index, True


@inline
def _find_nearest_cluster(episode: Episode, cell: int) -> tuple[int, bool]:
    """Return the index of the cluster nearest to a spot fire, and whether the spot joins it."""
    fire = episode.fire
    row, col = grid.get_position(cell, fire.terrain.stride)
    nearest_index, min_gap, south, east = 0, math.inf, 0.0, 0.0
    for cluster_index in get_cluster_indices(episode.task_state):
        cluster = get_cluster(episode, cluster_index)
        if cluster.cell_count:
            row_offset = cluster.row_sum / cluster.cell_count - row
            col_offset = cluster.col_sum / cluster.cell_count - col
            gap = grid.compute_distance(row_offset, col_offset) - math.sqrt(cluster.cell_count)
            if gap < min_gap:
                nearest_index, min_gap, south, east = cluster_index, gap, row_offset, col_offset
    distance = grid.compute_distance(south, east) + 1e-9
    for step in range(1, 2 * min(SPOT_MERGE_DISTANCE_CELLS, int(distance)) + 1):
        ray_row, ray_col = row + south * step / distance / 2, col + east * step / distance / 2
        ray_cell = grid.get_cell_index(int(ray_row + 0.5), int(ray_col + 0.5), fire.terrain.stride)
        if grid.get_neighbour_mask(fire.cell_flags, ray_cell, fire.terrain.stride, grid.BARRIER, 4):
            break
        if (
            fire.cell_flags[ray_cell] & IGNITED
            and fire.cells[ray_cell].ignited_at < fire.cells[cell].ignited_at
        ):
            cluster_index = int(fire.cells[ray_cell].cluster_id)
            return cluster_index, not get_cluster(episode, cluster_index).is_enclosed
    return nearest_index, False


@jitable
def _merge_clusters(
    episode: Episode, first_index: int, second_index: int, labelled_count: int
) -> int:
    """Merge the smaller of two clusters into the larger, and return the larger one's index.

    Only the first `labelled_count` ignited cells have a cluster index so far.
    """
    target_index, source_index = (
        (first_index, second_index)
        if get_cluster(episode, first_index).cell_count
        >= get_cluster(episode, second_index).cell_count
        else (second_index, first_index)
    )
    target = get_cluster(episode, target_index)
    source = get_cluster(episode, source_index)
    fire = episode.fire
    for cell in fire.ignited_cells[:labelled_count]:
        if fire.cells[cell].cluster_id == source_index:
            fire.cells[cell].cluster_id = target_index
            _add_cell(episode, target, cell)
    target.is_enclosed &= source.is_enclosed
    source.cell_count, source.merged_into = 0, target_index
    return target_index


@inline
def _add_cell(episode: Episode, cluster: FireCluster, cell: int) -> None:
    """Add `cell` to the count, the coordinate sums and the extreme points of `cluster`."""
    stride = episode.fire.terrain.stride
    row, col = grid.get_position(cell, stride)
    cluster.cell_count += 1
    cluster.row_sum += row
    cluster.col_sum += col
    cluster.north, cluster.south = min(cluster.north, cell), max(cluster.south, cell)
    if col > cluster.east_col:
        cluster.east, cluster.east_col = cell, col
    if col < cluster.west_col:
        cluster.west, cluster.west_col = cell, col


@inline
def _update_geometry(episode: Episode, cluster: FireCluster) -> None:
    """Recompute the centroid and the radii of `cluster`."""
    stride = episode.fire.terrain.stride
    cluster.row = cluster.row_sum / cluster.cell_count
    cluster.col = cluster.col_sum / cluster.cell_count
    cluster.radius = max(math.sqrt(cluster.cell_count / math.pi), 1.0)
    north = grid.get_position(cluster.north, stride)[0]
    south = grid.get_position(cluster.south, stride)[0]
    east, west = cluster.east_col, cluster.west_col
    cluster.bounding_radius = 1 + grid.compute_distance(
        max(cluster.row - north, south - cluster.row), max(cluster.col - west, east - cluster.col)
    )
