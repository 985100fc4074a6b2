"""Curves that vary by degrees score better the thinner they are sliced, which is no finding."""

from math import log

from fdacore.choosing.trials import Bench, Trial, best_first
from fdacore.compute.threads import thread_map
from fdacore.settings.methods import METHODS

# More clusters than this must have gaps between them. Views are compared on a line this long.
_FEW = 6
_LEAST_GAP = log(2)


def coarser_cut(bench: Bench, cuts: list[Trial]) -> Trial | None:
    """What to take instead, if the first of these ranked cuts merely slices a continuum.

    That is the best cut of the view that best orders the curves on a line.
    """
    leader, method = cuts[0], bench.recipe.method
    wants_slices = bench.recipe.k != "auto" or (method != "auto" and METHODS[method].line_map)
    if wants_slices or leader.k <= _FEW or bench.gap(leader) >= _LEAST_GAP:
        return None
    at_few = [cut for cut in bench.cuts if cut.k == _FEW]
    view = best_first(thread_map(lambda cut: bench.with_method(cut, "som"), at_few))[0].view
    best = next(cut for cut in cuts if cut.view == view)
    return best if best.k < leader.k else None
