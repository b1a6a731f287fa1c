"""Reference implementations of routing, enclosure and clustering in networkx, by (row, col)."""

import itertools
import math

import networkx as nx
import numpy as np

STEPS = [step for step in itertools.product((-1, 0, 1), repeat=2) if step != (0, 0)]


def is_enclosed(barrier, burning):
    """Return whether `barrier` blocks every path from a `burning` cell to the map's edge."""
    row_count, col_count = barrier.shape
    graph = nx.Graph()
    graph.add_nodes_from(["fire", "edge"])
    for row, col in np.argwhere(~barrier).tolist():
        if burning[row, col]:
            graph.add_edge("fire", (row, col))
        if row in (0, row_count - 1) or col in (0, col_count - 1):
            graph.add_edge((row, col), "edge")
            continue
        for south, east in STEPS:
            is_blocked_diagonal = barrier[row + south, col] and barrier[row, col + east]
            if not barrier[row + south, col + east] and not is_blocked_diagonal:
                graph.add_edge((row, col), (row + south, col + east))
    return not nx.has_path(graph, "fire", "edge")


def find_cells_behind_pivot(cells, pivot, start, goal):
    """Return the `cells` on the ray from `pivot` that points away from both `start` and `goal`."""
    ends = [complex(*end) - complex(*pivot) for end in (start, goal)]
    bisector = sum(end / abs(end) for end in ends)
    if abs(bisector) < 1e-6:
        return []
    rotated = {
        cell: (complex(*cell) - complex(*pivot)) / bisector * abs(bisector) for cell in cells
    }
    return [cell for cell, point in rotated.items() if point.real < -0.5 and abs(point.imag) < 0.75]


def find_detour_cells(cells, start, goal):
    """Return the `cells` via which the distance exceeds 1.5 * the direct distance + 16."""
    max_distance = 1.5 * math.dist(start, goal) + 16
    return [cell for cell in cells if math.dist(start, cell) + math.dist(cell, goal) > max_distance]


def find_fire_clusters(ignited_at):
    """Return the sets of cells that could have ignited each other. `ignited_at` is -1 if unburnt.

    A knight's move connects two cells only if no adjacent cell could have ignited the later one.
    """
    graph = nx.Graph()
    graph.add_nodes_from(map(tuple, np.argwhere(ignited_at >= 0).tolist()))
    knight_steps = [(a, b) for a, b in itertools.product(range(-2, 3), repeat=2) if abs(a * b) == 2]

    def get_sources(cell, steps):
        candidates = [(cell[0] + south, cell[1] + east) for south, east in steps]
        return [
            source
            for source in candidates
            if source in graph and ignited_at[source] < ignited_at[cell]
        ]

    for cell in list(graph):
        graph.add_edges_from(
            (cell, source) for source in get_sources(cell, STEPS) or get_sources(cell, knight_steps)
        )
    return {frozenset(cluster) for cluster in nx.connected_components(graph)}


def build_step_graph(landscape, ignited, start, cut_ticks, is_cutting):
    """Return the directed graph of a crew's possible steps, weighted by their ticks."""
    fuels = list(landscape.fuels.values())
    cells = {cell: fuels[landscape.fuel[cell]] for cell in np.ndindex(landscape.shape)}
    barriers = {cell for cell, fuel in cells.items() if fuel.spread == 0}

    def get_neighbours(cell):
        return {(cell[0] + south, cell[1] + east) for south, east in STEPS}

    def get_shore(cell):
        adjacent = get_neighbours(cell) & barriers
        component = nx.Graph((a, b) for a in adjacent for b in (get_neighbours(a) | {a}) & adjacent)
        return adjacent if adjacent and nx.is_connected(component) else set()

    def is_wall(cell):
        return cell not in cells or not cells[cell].drivable or ignited[cell]

    def get_step_ticks(cell, length, should_cut):
        return int(length * cut_ticks / (cells[cell].cutting if should_cut else 4) + 0.5)

    graph = nx.DiGraph()
    graph.add_nodes_from(cells)
    for cell in cells:
        for target in get_neighbours(cell):
            length = math.dist(cell, target)
            corners = (cell[0], target[1]), (target[0], cell[1])
            if is_wall(target) or (length > 1 and all(map(is_wall, corners))):
                continue
            along_shore = bool(get_shore(target) & get_neighbours(cell))
            cost = get_step_ticks(
                target, length, is_cutting and not along_shore and target not in barriers
            )
            is_anchored = get_shore(cell) and (along_shore or target in barriers)
            if (
                is_cutting
                and cell not in barriers
                and (cell == start or get_shore(cell))
                and not is_anchored
            ):
                cost += get_step_ticks(cell, 1, True)
            graph.add_edge(cell, target, weight=cost)
    return graph
