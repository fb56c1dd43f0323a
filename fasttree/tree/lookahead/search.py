"""The search: from the root down, each subtree is replaced by the best of several candidates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter

from fasttree.tree.lookahead.binned import spread_sample
from fasttree.tree.lookahead.candidates import Candidate
from fasttree.tree.lookahead.problem import Place, Problem
from fasttree.tree.threads import checkpoint, run_all

# At an effort of 1:
ROOT_PROPOSALS = 18  # splits that are tried at the root
PROPOSAL_POWER = 0.4  # a node with a share s of the rows tries s ** PROPOSAL_POWER as many
PAIRED_COLUMNS = 32  # the best columns, over which trees of two levels are searched
BOTTOM_TREES = 3  # tried where at most two levels are left
FINALISTS = 3  # candidates that are refitted at a large node; elsewhere one
FINAL_REFITS = 4
LARGE_SHARE = 0.3  # of the rows; such a node's completions of two levels are searched, not greedy
N_STUMPS = 2  # of the proposals, those that are the grower's best splits

# Larger nodes are sampled, to these numbers of rows.
PROPOSING_ROWS = 4096
GROWING_ROWS = 8192
COMPARING_ROWS = 16384
THREADED_CELLS = 50_000  # smaller nodes spend their time in Python, where threads do not help

by_loss = attrgetter("loss")


def search(problem: Problem, lookahead: int, n_threads: int) -> Candidate:
    """The best tree of `lookahead` searches, each of which tries more splits than the last."""
    root = problem.root()
    greedy = problem.score(problem.complete(root, 4 * GROWING_ROWS), root)
    searches = (_Search(problem, effort, n_threads) for effort in range(1, lookahead + 1))
    best = min((each.run(greedy, root) for each in searches), key=by_loss)
    best = problem.score(problem.binned.zoom(best), root, 1)
    # Minor splits may only patch a threshold that the coarse bins missed, which can now move.
    simpler = problem.score(problem.without_minor_splits(best, root), root, 2)
    return min(simpler, best, key=by_loss)


class _Search:
    def __init__(self, problem: Problem, effort: int, n_threads: int) -> None:
        self.problem, self.effort, self.n_threads = problem, effort, n_threads

    def run(self, tree: Candidate, root: Place) -> Candidate:
        # With a limit on leaves, the second step moves them to where they gain the most.
        for step in (self.improve, self.extend)[: 1 + root.limits_leaves]:
            changed = self.problem.score(self.rebuild(tree, root, step), root, FINAL_REFITS)
            tree = min(tree, changed, key=by_loss)
        return tree

    def rebuild(
        self,
        tree: Candidate,
        root: Place,
        step: Callable[[Candidate, Place], tuple[Candidate, bool]],
    ) -> Candidate:
        """Replaces subtrees from the root down. `step` also says whether its result is final."""
        parts, waiting = [], [(tree, root)]
        while waiting:
            checkpoint()
            subtree, node = waiting.pop()
            is_final = self.n_proposals(node) < 2
            if not is_final:
                subtree, is_final = step(subtree, node)
            if is_final or subtree.n_leaves == 1:
                parts.append(subtree)
                continue
            parts.append(subtree.nodes(0, 1))
            left, right = subtree.children()
            most = (node.max_leaves - right.n_leaves, node.max_leaves - left.n_leaves)
            left_node, right_node = self.problem.children(subtree, node, most)
            waiting += [(right, right_node), (left, left_node)]
        return Candidate.join(parts)

    def n_proposals(self, node: Place) -> int:
        return int(self.effort * ROOT_PROPOSALS * self.share(node) ** PROPOSAL_POWER)

    def share(self, node: Place) -> float:
        return len(node.rows) / self.problem.n_rows

    def extend(self, tree: Candidate, node: Place) -> tuple[Candidate, bool]:
        """Gives a leaf up to two more levels, whatever the limit on leaves."""
        if tree.n_leaves > 1:
            return tree, False
        return self.improve(tree, replace(node, max_depth=min(node.max_depth, 2), max_leaves=4))

    def improve(self, tree: Candidate, node: Place) -> tuple[Candidate, bool]:
        problem = self.problem
        if node.n_levels == 0 or problem.is_pure(node):
            return Candidate.leaf(), True
        tree = problem.score(tree, node)
        candidates = list(tree.children()) if tree.n_leaves > 2 else []  # the split may be needless
        if not problem.is_perfect(tree):
            candidates += self.candidates(node)
        sample = replace(node, rows=spread_sample(node.rows, COMPARING_ROWS))
        ranked = sorted((problem.score(each, sample) for each in candidates), key=by_loss)
        n_finalists = self.effort * (FINALISTS if self.share(node) >= LARGE_SHARE else 1)
        finalists = [problem.score(each, node, 1) for each in ranked[:n_finalists]]
        return min([tree, *finalists], key=by_loss), node.n_levels <= 2

    def candidates(self, node: Place) -> list[Candidate]:
        problem = self.problem
        stumps = problem.best_stumps(node, PROPOSING_ROWS)
        if node.n_levels == 1 or not stumps:
            return stumps[: self.n_proposals(node)]
        columns = [int(stump.feature[0]) for stump in stumps[: self.effort * PAIRED_COLUMNS]]
        two_level_trees = partial(problem.two_level_trees, node, PROPOSING_ROWS, columns)
        if node.has_two_full_levels:
            return stumps[:1] + two_level_trees(self.effort * BOTTOM_TREES)

        proposals = two_level_trees(self.n_proposals(node) - N_STUMPS, is_top=True)
        if proposals:  # the grid is coarse, so the most promising one is also tried refitted
            sample = replace(node, rows=spread_sample(node.rows, PROPOSING_ROWS))
            if (refitted := problem.score(proposals[0], sample, 1)).n_leaves > 1:
                proposals.insert(0, refitted)
        n_threads = self.n_threads if len(node.rows) * problem.n_columns >= THREADED_CELLS else 1
        complete = partial(self.complete, node, columns)
        completed = run_all(complete, stumps[:N_STUMPS] + proposals, n_threads)
        return completed + proposals[:BOTTOM_TREES]

    def complete(self, node: Place, columns: list[int], proposal: Candidate) -> Candidate:
        """The proposal's first split, with new subtrees. Pruning will divide the leaves."""
        problem = self.problem
        sampled = min(1.0, GROWING_ROWS / len(node.rows))
        is_large = self.share(node) >= LARGE_SHARE
        subtrees = []
        for child in problem.children(proposal, node, (node.max_leaves - 1,) * 2):
            n_rows, found = max(2, round(sampled * len(child.rows))), []
            if is_large and child.has_two_full_levels and not problem.is_pure(child):
                found = problem.two_level_trees(child, n_rows, columns, 1)
            subtrees.append(found[0] if found else problem.complete(child, n_rows))
        return proposal.with_children(*subtrees)
