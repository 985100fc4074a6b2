"""Clusters from a self-organising map."""

import numpy as np

from fdacore.methods.base import NearestPoint, Problem
from fdacore.som.grouping import group_units
from fdacore.som.training import fit_map


def fit_line(problem: Problem) -> NearestPoint:
    """Each unit of a line of k units is a cluster."""
    settings = problem.map_settings.model_copy(update={"shape": f"1x{problem.k}"})
    line = problem.trained_map or fit_map(problem.features, settings, problem.seed)
    return NearestPoint(line.prototypes, np.arange(len(line.prototypes)))


def fit_grouped_map(problem: Problem) -> NearestPoint:
    trained = problem.trained_map or fit_map(problem.features, problem.map_settings, problem.seed)
    return NearestPoint(trained.prototypes, group_units(trained, problem.k))
