"""The pruning sequence of cost-complexity pruning, and the scores of held-out rows along it."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log

import numpy as np

cdef enum:
    NONE = -1

cdef enum Loss:
    SQUARED
    ABSOLUTE
    RELATIVE
    POISSON

cdef dict LOSSES = {
    "squared": SQUARED,
    "absolute": ABSOLUTE,
    "relative": RELATIVE,
    "poisson": POISSON,
}


def collapse_alphas(
    const Py_ssize_t[::1] left,
    const Py_ssize_t[::1] right,
    const double[::1] gains,
    const double[::1] sizes,
):
    """For each node, the lowest alpha at which it is no longer split; 0 at leaves.

    A node's own split saves `gains[node]` and costs `alpha * sizes[node]`. Splits are pruned in
    groups, each at its total gain over its total size. For example, with sizes of 1, take a split
    of gain 1 above splits of gains 9, 4 and 2. It stays for as long as the 9 does, and the two go
    together at alpha 5; the 2 and the 4 have gone before. So each node, children first, joins the
    best groups below it for as long as they raise its ratio. A mergeable heap of the groups of each
    subtree makes that O(n log n) at any depth.
    """
    cdef const Py_ssize_t[::1] parent = _parents(left, right)
    cdef Py_ssize_t n_nodes = left.shape[0], node, top
    if gains.shape[0] != n_nodes or sizes.shape[0] != n_nodes:
        raise ValueError("There must be one gain and one size for each node.")
    result = np.zeros(n_nodes)
    cdef double[::1] alpha = result
    cdef double[::1] saved = np.array(gains)
    cdef double[::1] size = np.array(sizes)
    cdef Py_ssize_t[::1] heap = np.full(n_nodes, NONE, np.intp)
    cdef Py_ssize_t[:, ::1] links = np.full((n_nodes, 2), NONE, np.intp)
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            if left[node] == NONE:
                continue
            alpha[node] = saved[node] / size[node]
            top = _merge(heap[left[node]], heap[right[node]], alpha, links)
            while top != NONE and alpha[top] >= alpha[node]:
                saved[node] += saved[top]
                size[node] += size[top]
                alpha[node] = saved[node] / size[node]
                top = _merge(links[top, 0], links[top, 1], alpha, links)
            heap[node] = _merge(node, top, alpha, links)
        for node in range(1, n_nodes):
            alpha[node] = min(alpha[node], alpha[parent[node]])
    return result


def node_losses(
    const Py_ssize_t[::1] left,
    const Py_ssize_t[::1] right,
    const double[::1] predictions,
    const Py_ssize_t[::1] leaves,
    const double[::1] actual,
    const double[::1] weights,
    str loss_name,
    bint is_by_path=False,
):
    """What each node would lose, were it a leaf, on the rows that pass through it.

    The three columns are the sums of `weight * loss`, `weight**2 * loss` and `(weight * loss)**2`.
    `predictions` are by node; or with `is_by_path`, for each row's nodes in turn, from the root.
    """
    cdef Loss kind = LOSSES[loss_name]
    cdef const Py_ssize_t[::1] parent = _parents(left, right)
    cdef Py_ssize_t n_nodes = left.shape[0], n_rows = leaves.shape[0], row, node
    cdef Py_ssize_t step = 0, i
    cdef double loss
    if predictions.shape[0] != n_nodes and not is_by_path:
        raise ValueError("There must be one prediction for each node.")
    if actual.shape[0] != n_rows or weights.shape[0] != n_rows:
        raise ValueError("There must be one leaf, one target and one weight for each row.")
    result = np.zeros((n_nodes, 3))
    cdef double[:, ::1] sums = result
    with nogil:
        for row in range(n_rows):
            node = leaves[row]
            if not 0 <= node < n_nodes:
                raise ValueError("A row's leaf is not in the tree.")
            i = node
            while is_by_path and i != NONE:
                step, i = step + 1, parent[i]
            if step > predictions.shape[0]:
                raise ValueError("There must be one prediction for each node of each path.")
            i = step
            while node != NONE:
                i = i - 1 if is_by_path else node
                loss = weights[row] * _loss(kind, actual[row], predictions[i])
                sums[node, 0] += loss
                sums[node, 1] += loss * weights[row]
                sums[node, 2] += loss * loss
                node = parent[node]
    return result


cdef inline double _loss(Loss kind, double actual, double predicted) noexcept nogil:
    cdef double error = actual - predicted
    if kind == SQUARED:
        return error * error
    if kind == ABSOLUTE:
        return fabs(error)
    if kind == RELATIVE:
        return fabs(error) / max(fabs(actual), DBL_EPSILON)
    if actual <= 0:
        return -2 * error
    return 2 * (actual * log(actual / max(predicted, DBL_EPSILON * actual)) - error)


def ranking_sums(
    const double[::1] scores,
    const double[::1] positives,
    const double[::1] negatives,
    const Py_ssize_t[::1] starts,
    const Py_ssize_t[::1] stops,
    Py_ssize_t n_trees,
):
    """The numerators of ROC AUC and of average precision, for each of several pruned trees.

    The nodes come highest score first, each with its weight of positive and of negative rows. A
    node is a leaf of the trees `starts[node]` up to `stops[node]`.
    """
    cdef Py_ssize_t n_nodes = scores.shape[0], node, tree, low = n_trees, high = 0
    if {len(positives), len(negatives), len(starts), len(stops)} != {n_nodes}:
        raise ValueError("The arrays must have one item for each node.")
    result = np.zeros((2, n_trees))
    cdef double[:, ::1] sums = result
    cdef double[:, ::1] above = np.zeros((n_trees, 2))  # positives and negatives of higher scores
    cdef double[:, ::1] tied = np.zeros((n_trees, 2))
    with nogil:
        for node in range(n_nodes):
            if starts[node] < 0 or stops[node] > n_trees:
                raise ValueError("A node's range of trees is out of bounds.")
            for tree in range(starts[node], stops[node]):
                tied[tree, 0] += positives[node]
                tied[tree, 1] += negatives[node]
            low, high = min(low, starts[node]), max(high, stops[node])
            if node + 1 < n_nodes and scores[node + 1] == scores[node]:
                continue
            for tree in range(low, high):
                sums[0, tree] += tied[tree, 1] * (above[tree, 0] + tied[tree, 0] / 2)
                above[tree, 0] += tied[tree, 0]
                above[tree, 1] += tied[tree, 1]
                if tied[tree, 0] > 0:
                    sums[1, tree] += (
                        tied[tree, 0] * above[tree, 0] / (above[tree, 0] + above[tree, 1])
                    )
                tied[tree, 0] = tied[tree, 1] = 0
            low, high = n_trees, 0
    return result


cdef Py_ssize_t[::1] _parents(const Py_ssize_t[::1] left, const Py_ssize_t[::1] right):
    """Each node's parent. Raises unless the arrays are one tree, parents before children."""
    cdef Py_ssize_t n_nodes = left.shape[0], node, child, side
    cdef Py_ssize_t[::1] parent = np.full(n_nodes, NONE, np.intp)
    if n_nodes == 0 or right.shape[0] != n_nodes:
        raise ValueError("A tree needs a root, and both children for each node.")
    with nogil:
        for node in range(n_nodes):
            if node > 0 and parent[node] == NONE:
                raise ValueError("The nodes do not form a tree: one has no parent.")
            if left[node] == NONE and right[node] == NONE:
                continue
            for side in range(2):
                child = right[node] if side else left[node]
                if not node < child < n_nodes or parent[child] != NONE:
                    raise ValueError("The nodes do not form a tree: a child is out of place.")
                parent[child] = node
    return parent


cdef inline Py_ssize_t _merge(
    Py_ssize_t one, Py_ssize_t other, const double[::1] key, Py_ssize_t[:, ::1] links
) noexcept nogil:
    """Joins two skew heaps, highest key on top, and returns the top. Items have two links each."""
    cdef Py_ssize_t top, last, rest
    if one == NONE or other == NONE:
        return other if one == NONE else one
    if key[other] > key[one]:
        one, other = other, one
    top = one
    while True:
        last, rest = one, links[one, 1]
        links[last, 1] = links[last, 0]
        if rest == NONE:
            links[last, 0] = other
            return top
        one = rest
        if key[other] > key[one]:
            one, other = other, one
        links[last, 0] = one
