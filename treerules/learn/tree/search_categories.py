"""The best grouping of each category column at each node."""

import numpy as np
from numpy.typing import NDArray

from treerules.learn.tree.criteria import (
    NO_GAIN,
    SLACK,
    TIE,
    Candidates,
    Nodes,
    Search,
    branch_mean,
    contribution,
    joint_purity,
    n_log_n,
    purity,
    term,
    weight_of,
    within_bounds,
)
from treerules.learn.tree.lists import KEY_SHIFT, MISSING_KEY, ROW_MASK, Words
from treerules.learn.tree.shrinkage import FEW_CATEGORIES, MASS, WEIGHT, shrink
from treerules.model.schema import Floats, Ints
from treerules.parallel import inlined, kernel, leaf_kernel

# With three or more classes, every subset is tried up to this many categories in a node. Past it, the
# categories are put in order of each class's rate. With two classes or a number, that order is exact.
MAX_EXHAUSTIVE = 10


@kernel
def search_categories(
    columns: Ints,
    entries: Words,
    starts: Ints,
    y: NDArray[np.number],
    weights: Floats | None,
    masses: Floats | None,
    nodes: Nodes,
    search: Search,
    found: Candidates,
    widths: Ints,
    winner: Ints,
    route_start: Ints,
    routes: Ints,
) -> None:
    """Fill the rows of `found` for `columns`.

    Given each node's `winner`, search that column alone, and write each category's branch into `routes`,
    of which each column has its item of `widths`.
    """
    criterion, table, n_sums = search.criterion, search.n_log_n, nodes.sums.shape[1]
    max_groups = max(widths)
    groups, total, left = np.empty((max_groups, n_sums + 2)), np.empty(n_sums + 2), np.empty(n_sums + 2)
    keys, branch = np.empty(max_groups, np.uint64), np.empty(max_groups, np.int64)
    moves, rates = np.empty(max(max_groups, 2**MAX_EXHAUSTIVE), np.int64), np.empty(max_groups)
    for column in columns:
        words = entries[column]
        for node in range(len(nodes.mass)):
            position, stop = starts[column, node], starts[column, node + 1]
            constant = words[position] >> KEY_SHIFT == words[stop - 1] >> KEY_SHIFT
            if constant or (len(winner) and winner[node] != column):
                continue
            limits = (nodes.mean[node], nodes.low[node], nodes.high[node], nodes.tie[node])

            n_groups = 0
            total[:] = 0.0
            while position < stop and not (search.spread and words[position] >> KEY_SHIFT == MISSING_KEY):
                key, mass, weight, squares = words[position] >> KEY_SHIFT, 0.0, 0.0, 0.0
                left[:] = 0.0
                while position < stop and words[np.uint64(position)] >> KEY_SHIFT == key:
                    row = words[np.uint64(position)] & ROW_MASK
                    slot, amount = contribution(criterion, y, row, weight_of(masses, row), limits[0])
                    left[np.uint64(slot)] += amount
                    squares += amount * amount / weight_of(masses, row)
                    mass += weight_of(masses, row)
                    weight += weight_of(weights, row)
                    position += 1
                left[MASS], left[WEIGHT] = mass, weight
                for slot in range(n_sums + 2):
                    groups[n_groups, slot] = left[slot]
                    total[slot] += left[slot]
                keys[n_groups], rates[n_groups], n_groups = key, squares, n_groups + 1
            if search.shrinks and widths[column] - 1 > FEW_CATEGORIES:
                shrink(groups[:n_groups], rates, total, left, widths[column] - 1)

            if search.multiway:
                best, n_branches, sizes = _each_its_own(groups, n_groups, search, limits, branch)
            else:
                best, sizes = _best_subset(
                    groups, n_groups, total, search, limits, branch, moves, rates, left
                )
                n_branches = 2
            if best == NO_GAIN:
                continue
            terms = 0.0
            for slot in range(n_sums):
                terms += term(criterion, total[slot], table)
            found.gain[column, node] = best - purity(criterion, terms, total[MASS], table)
            sizes += n_log_n(nodes.mass[node] - total[MASS], table)
            found.information[column, node] = n_log_n(nodes.mass[node], table) - sizes
            found.cut[column, node] = n_branches
            has_missing = keys[n_groups - 1] == MISSING_KEY
            found.missing[column, node] = branch[n_groups - 1] if has_missing else -1
            if not len(winner):
                continue
            for group in range(n_groups - has_missing):
                routes[route_start[node] + np.int64(keys[group])] = branch[group]


@leaf_kernel
def _each_its_own(
    groups: Floats, n_groups: int, search: Search, limits: tuple[float, float, float, float], branch: Ints
) -> tuple[float, int, float]:
    """The purity, number and size terms of the branches when each group has one.

    Groups below the least weight of a leaf share a branch; if it is still too light, the next lightest joins.
    """
    mean, low, high, _ = limits
    least, n_sums = search.min_leaf - SLACK, groups.shape[1] - 2
    pooled, lightest = 0.0, -1
    for group in range(n_groups):
        if groups[group, WEIGHT] < least:
            pooled += groups[group, WEIGHT]
        elif lightest < 0 or groups[group, WEIGHT] < groups[lightest, WEIGHT]:
            lightest = group

    n_branches, pool = 0, -1
    for group in range(n_groups):
        joins = groups[group, WEIGHT] < least or (group == lightest and 0 < pooled < least)
        branch[group] = pool if joins and pool >= 0 else n_branches
        for slot in range(n_sums + 2):
            groups[branch[group], slot] = groups[group, slot] + (
                groups[pool, slot] if joins and pool >= 0 else 0
            )
        n_branches += branch[group] == n_branches
        pool = branch[group] if joins else pool

    best = sizes = 0.0
    n_large = 0
    for group in range(n_branches):
        mass, terms = groups[group, MASS], 0.0
        if not low <= branch_mean(search.criterion, groups[group, n_sums - 1], mass, mean) <= high:
            return NO_GAIN, 0, 0.0
        for slot in range(n_sums):
            terms += term(search.criterion, groups[group, slot], search.n_log_n)
        best += purity(search.criterion, terms, mass, search.n_log_n)
        sizes += n_log_n(mass, search.n_log_n)
        n_large += groups[group, WEIGHT] >= search.min_two - SLACK
    return (best if n_large >= 2 else NO_GAIN), n_branches, sizes


@leaf_kernel
def _best_subset(
    groups: Floats,
    n_groups: int,
    total: Floats,
    search: Search,
    limits: tuple[float, float, float, float],
    branch: Ints,
    moves: Ints,
    rates: Floats,
    left: Floats,
) -> tuple[float, float]:
    """The purity and size terms of the best two subsets. The first group is always in branch 0.

    A trial is a series of moves, each of one group to the other side, and is scored after every move.
    """
    mean, low, high, tie = limits
    criterion, table, n_sums = search.criterion, search.n_log_n, len(total) - 2
    exhaustive = n_sums > 2 and n_groups <= MAX_EXHAUSTIVE
    best, sizes = NO_GAIN, 0.0
    for ranked in range(0 if n_sums > 2 and not exhaustive else n_sums - 1, n_sums):
        n_moves = 2 ** (n_groups - 1) - 1 if exhaustive else n_groups - 1
        if exhaustive:
            _gray_code(moves, n_moves)
        else:
            for group in range(n_groups):
                rates[group] = groups[group, ranked] / groups[group, MASS]
            _sort_by(rates, n_groups, moves)

        # From here `rates` holds the sign of each group's next move: 1 while it is on the right.
        left[:] = 0.0
        rates[:n_groups] = 1.0
        best_move = -1
        for move in range(n_moves):
            group = moves[move]
            for slot in range(n_sums + 2):
                left[slot] += rates[group] * groups[group, slot]
            rates[group] = -rates[group]
            left_terms = right_terms = 0.0
            for slot in range(n_sums):
                left_terms += term(criterion, left[slot], table)
                right_terms += term(criterion, total[slot] - left[slot], table)
            left_mass, right_mass = left[MASS], total[MASS] - left[MASS]
            score = joint_purity(criterion, left_terms, left_mass, right_terms, right_mass, table)
            if (
                score > best + tie
                # Categories with one rate stay together, or some would only be there to fill up a leaf.
                and (
                    exhaustive or not search.shrinks or not _are_alike(groups[group], groups[moves[move + 1]])
                )
                and min(left_mass, right_mass) > 0
                and min(left[WEIGHT], total[WEIGHT] - left[WEIGHT]) >= search.min_leaf - SLACK
                and within_bounds(
                    branch_mean(criterion, left[n_sums - 1], left_mass, mean),
                    branch_mean(criterion, total[n_sums - 1] - left[n_sums - 1], right_mass, mean),
                    0.0,
                    low,
                    high,
                )
            ):
                best, best_move = score, move
                sizes = n_log_n(left_mass, table) + n_log_n(right_mass, table)

        if best_move >= 0:
            branch[:n_groups] = 0
            for move in range(best_move + 1):
                branch[moves[move]] ^= 1
            for group in range(n_groups - 1, -1, -1):
                branch[group] ^= branch[0]
    return best, sizes


@inlined
def _are_alike(one: Floats, other: Floats) -> bool:
    gap = size = 0.0
    for slot in range(len(one) - 2):
        gap += abs(one[slot] / one[MASS] - other[slot] / other[MASS])
        size += abs(one[slot] / one[MASS])
    return gap <= TIE * size


@leaf_kernel
def _gray_code(moves: Ints, n_moves: int) -> None:
    """Moves that visit every subset once."""
    for move in range(n_moves):
        group = 0
        while not (move + 1) >> group & 1:
            group += 1
        moves[move] = group


@leaf_kernel
def _sort_by(rates: Floats, n_groups: int, order: Ints) -> None:
    """Shell sort: Numba's own `argsort` allocates, and takes seconds to compile."""
    for group in range(n_groups):
        order[group] = group
    gap = n_groups
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for position in range(gap, n_groups):
            group, place = order[position], position
            while place >= gap and rates[order[place - gap]] > rates[group]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = group
