"""The loops of cost-complexity pruning."""

import numpy as np

cdef enum:
    NONE = -1


def collapse_alphas(
    const Py_ssize_t[::1] left,
    const Py_ssize_t[::1] right,
    const double[::1] gains,
    const double[::1] sizes,
):
    """For each node, the lowest price of a leaf at which it is no longer split; 0 at leaves.

    A node's own split saves `gains[node]`, and pays the price `sizes[node]` times. Splits fall in
    bundles, each at its total gain over its total size. With sizes of 1, a split of gain 1 above
    splits of gains 9, 4 and 2 is held up by the 9, and the bundle falls at 5; by then the 4 and
    the 2 have gone. So each node, children first, takes in the strongest bundles below it for as
    long as they raise its ratio. A mergeable heap of bundles for each subtree makes that
    O(n log n) at any depth.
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
            top = _merge(heap[left[node]], heap[right[node]], &alpha[0], &links[0, 0])
            while top != NONE and alpha[top] >= alpha[node]:
                saved[node] += saved[top]
                size[node] += size[top]
                alpha[node] = saved[node] / size[node]
                top = _merge(links[top, 0], links[top, 1], &alpha[0], &links[0, 0])
            heap[node] = _merge(node, top, &alpha[0], &links[0, 0])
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
    bint is_classifier,
):
    """What each node would lose, were it a leaf, on the rows that pass through it.

    A row's loss is 1 for a wrong class, or the squared error. The three columns are the sums of
    `weight * loss`, `weight**2 * loss` and `(weight * loss)**2`.
    """
    cdef const Py_ssize_t[::1] parent = _parents(left, right)
    cdef Py_ssize_t n_nodes = left.shape[0], n_rows = leaves.shape[0], row, node
    cdef double miss, loss
    if predictions.shape[0] != n_nodes:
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
            while node != NONE:
                miss = actual[row] - predictions[node]
                loss = weights[row] * (<double>(miss != 0) if is_classifier else miss * miss)
                sums[node, 0] += loss
                sums[node, 1] += loss * weights[row]
                sums[node, 2] += loss * loss
                node = parent[node]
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


cdef Py_ssize_t _merge(
    Py_ssize_t one, Py_ssize_t other, const double* key, Py_ssize_t* links
) noexcept nogil:
    """Joins two skew heaps, highest key on top, and returns the top. Items have two links each."""
    cdef Py_ssize_t top, rest
    cdef Py_ssize_t* slot = &top
    while one != NONE and other != NONE:
        if key[other] > key[one]:
            one, other = other, one
        slot[0] = one
        slot = &links[2 * one]
        rest = slot[1]
        slot[1] = slot[0]
        one = rest
    slot[0] = other if one == NONE else one
    return top
