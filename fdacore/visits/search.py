"""The structure and the number of classes with the least Bayesian information criterion (BIC)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.visits.em import FREEDOMS, MixtureFit, Structure, maximise
from fdacore.visits.law import Law
from fdacore.visits.starts import channel_scores, crossings, parting_channels, partitions, splits

# A class of fewer patients is a few outliers.
LEAST_SIZE = 4
_SIZES = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12])
_MOST_FACTORS, _MOST_SHARED = 5, 12
# Rounds of EM to screen a start, to try a change of structure, and to finish.
_SHORT, _TRIAL, _LONG = 6, 15, 200
# Starts are screened on this many patients.
_SCREENED = 600
_PLAIN_DEVIATIONS = 5
# With fewer, a fit can pass through most visits of a small study.
_VISITS_A_FUNCTION = 20


def least_bic(fits: Iterable[MixtureFit]) -> MixtureFit:
    """Of those with no class of a few outliers, if there are any."""
    return min(fits, key=_rank)


def _rank(fit: MixtureFit) -> tuple[bool, float]:
    return len(fit.sizes) > 1 and fit.sizes.min() < LEAST_SIZE, fit.bic


def refitted(grams: Floats, structure: Structure, law: Law, seed: int) -> MixtureFit:
    """The best fit to other patients, from the law itself and from fresh starts."""
    law, k = law.centred(), len(law.weights)
    between = np.concatenate([law.own, law.skewed, law.deviations * np.sqrt(law.weights)], axis=2)
    scores = channel_scores(grams, replace(law, own=between))[structure.parting]
    starts = partitions(scores, k, 2, seed) if k > 1 else ()
    fresh = [maximise(grams, structure, law.unparted(k), _TRIAL, classes) for classes in starts]
    return least_bic([maximise(grams, structure, law, _LONG), *fresh])


class Search:
    """Fits of one class, then of each further class in turn, to the patients' Gram matrices."""

    def __init__(self, grams: Floats, seed: int) -> None:
        self.grams, self.seed = grams, seed
        diagonals = np.einsum("caan->ca", grams[:, :-1, :-1])
        affordable = np.maximum(np.rint(diagonals[:, 0]).astype(int) // _VISITS_A_FUNCTION, 2)
        self.ranks = np.clip(np.count_nonzero(diagonals, axis=1), 1, affordable)
        """How many functions each channel's visits support."""
        self.one = self._one_class()
        self.scores = channel_scores(grams, self.one.law)

    def with_one_more(self, fewer: MixtureFit) -> MixtureFit:
        """The best fit found with one class more."""
        k = len(fewer.posterior) + 1
        plain = self._plain(fewer.structure)
        fresh = self._from(plain, self.one.law, self._partitions(k, fewer))
        grown = self._from(fewer.structure, fewer.law, splits(self.scores, fewer))
        best = self.refined(least_bic([fresh, grown]))
        while (other := self._uncrossed(best)) is not None:
            best = self.refined(other)
        return self.finished(best)

    def from_known(self, grams: Floats, known: Ints) -> MixtureFit:
        """A fit that starts from the means of these patients' classes, and holds them there."""
        members, one = np.eye(known.max() + 1)[known], self.one
        means = channel_scores(grams, one.law).transpose(0, 2, 1) @ (members / members.sum(axis=0))
        law = one.law.unparted(members.shape[1])
        nearest = replace(law, deviations=means).judge(self.grams)[0].argmax(axis=1)
        classes = np.eye(members.shape[1])[:, nearest]
        structure = self._parted(one.structure, classes)
        both, start = np.concatenate([grams, self.grams], axis=3), np.hstack([members.T, classes])
        held = maximise(both, structure, law, _LONG, start, known=known)
        return maximise(self.grams, structure, held.law, 0)

    def _uncrossed(self, fit: MixtureFit) -> MixtureFit | None:
        for classes in crossings(self.grams, fit.posterior):
            trial = maximise(self.grams, fit.structure, fit.law, _LONG, classes, rival=fit.bic)
            # EM that only runs on from the same classes gains less than this.
            if _rank(trial) < _rank(fit) and trial.bic < fit.bic - 1:
                return trial
        return None

    def merged(self, fit: MixtureFit) -> MixtureFit:
        """A fit of one class fewer, with a Gaussian factor for the two that overlap most.

        Classes that only stand in for a random effect, or for channels' common noise, lose to it.
        """
        sizes, law = fit.structure, fit.law
        shares = fit.posterior / np.linalg.norm(fit.posterior + 1e-12, axis=1, keepdims=True)
        overlaps = shares @ shares.T - 2 * np.eye(len(shares))
        pair = np.sort(np.unravel_index(overlaps.argmax(), overlaps.shape))
        within = law.weights[pair] / law.weights[pair].sum()
        contrast = -np.diff(law.deviations[:, :, pair]) * np.sqrt(within.prod())
        deviations, weights = law.deviations.copy(), law.weights.copy()
        deviations[:, :, pair[0]] = deviations[:, :, pair] @ within
        weights[pair[0]] = weights[pair].sum()
        start = replace(
            law,
            deviations=np.delete(deviations, pair[1], axis=2),
            weights=np.delete(weights, pair[1]),
            variances=np.delete(law.variances, pair[1]),
            shared=np.concatenate([law.shared, contrast], axis=2),
        )
        structure = replace(
            sizes,
            deviations=sizes.deviations * (len(weights) > 2),
            shared_effects=np.maximum(sizes.shared_effects * (sizes.shared > 0), sizes.deviations),
            shared=sizes.shared + 1,
        )
        return maximise(self.grams, structure, start, _LONG)

    def with_unequal_variances(self, fit: MixtureFit) -> MixtureFit:
        """The fit, or a better one in which each class has a variance of its own."""
        unequal = maximise(self.grams, replace(fit.structure, unequal=True), fit.law, _LONG)
        return self.refined(unequal) if _rank(unequal) < _rank(fit) else fit

    def finished(self, fit: MixtureFit) -> MixtureFit:
        return maximise(self.grams, fit.structure, fit.law, _LONG)

    def refined(self, fit: MixtureFit, channels: Bools | None = None) -> MixtureFit:
        """The fit after each change of structure that lowers its BIC."""
        if channels is None:
            channels = fit.structure.parting
        parts = ["own", "effects", "deviations" if fit.structure.parting.any() else "mean"]
        parts = [*parts[::-1], "shared"] if channels.any() else ["shared"]
        parts += ["skewed"] if fit.structure.skewed.any() else []
        parts += ["shared_effects"] if fit.structure.shared else []
        unchanged = turn = 0
        while unchanged < len(parts):
            part, before = parts[turn % len(parts)], fit
            while (better := self._better(fit, part, channels)) is not None:
                fit = better
            unchanged, turn = unchanged + 1 if fit is before else 1, turn + 1
        return fit

    def _better(self, fit: MixtureFit, part: str, channels: Bools) -> MixtureFit | None:
        for structure in self._neighbours(fit.structure, part, channels):
            trial = maximise(self.grams, structure, fit.law, _TRIAL, rival=fit.bic)
            if trial.n_parameters != fit.n_parameters and _rank(trial) < _rank(fit):
                return trial
        return None

    def _neighbours(self, sizes: Structure, part: str, channels: Bools) -> Iterator[Structure]:
        if part == "shared":
            most = _MOST_SHARED if len(channels) > 1 else sizes.shared
            counts = (sizes.shared - 1, sizes.shared + 1)
            yield from (replace(sizes, shared=count) for count in counts if 0 <= count <= most)
            # Noise that channels share needs more factors and more functions together.
            for step in 1, 2:
                wider = self._stepped(sizes.shared_effects.clip(2), step)
                if sizes.shared + step <= most:
                    yield replace(sizes, shared=sizes.shared + step, shared_effects=wider)
            return
        channels = channels | (part == "shared_effects")
        now = tried = sizes.means if part == "mean" else getattr(sizes, part)
        # Two steps too, since the next function is of no use to a symmetric shape.
        for step in (-1, 1) if part == "own" else (-1, 1, 2):
            factors = np.clip(now + step, 1, np.minimum(self.ranks, _MOST_FACTORS))
            moved = np.where(channels, factors if part == "own" else self._stepped(now, step), now)
            if (moved == now).all() or (moved == tried).all():
                continue
            tried = moved
            if part == "own":
                # Factors that span all their functions go on doing so.
                full = sizes.effects == sizes.own
                effects = np.where(full, moved, np.maximum(sizes.effects, moved))
                yield replace(sizes, own=moved, effects=effects)
                if step > 0:
                    wider = np.minimum(np.maximum(effects, moved + 2), self.ranks)
                    yield replace(sizes, own=moved, effects=np.where(channels, wider, effects))
            elif part == "effects":
                yield replace(sizes, effects=moved, own=np.minimum(sizes.own, moved))
            else:
                change: dict[str, Any] = {part: moved}
                yield replace(sizes, **change)

    def _stepped(self, sizes: Ints, step: int) -> Ints:
        places = np.clip(_SIZES.searchsorted(sizes) + step, 0, len(_SIZES) - 1)
        return np.asarray(np.minimum(_SIZES[places], self.ranks))

    def _one_class(self) -> MixtureFit:
        """Each channel's own structure, then any factors that they share."""
        if len(self.grams) == 1:
            # From a plain start and a rich one, since no small step may lead from one to the other.
            fits = [self._one_channel(effects, own) for effects, own in ((2, 2), (5, 3))]
            return self.finished(least_bic(fits))
        self._alone = [Search(grams[None], 0) for grams in self.grams]
        fit = maximise(self.grams, *_joined([alone.one for alone in self._alone]), _LONG)
        return self.finished(self.refined(fit))

    def _one_channel(self, effects: int, own: int) -> MixtureFit:
        none = np.zeros(1, int)
        structure = Structure(
            mean=self.ranks.clip(max=4),
            deviations=none,
            effects=self.ranks.clip(max=effects),
            own=self.ranks.clip(max=own),
            skewed=none,
            shared_effects=none,
        )
        zero, certain = np.zeros((1, own, 1)), np.ones(1)
        start = Law(
            mean=zero,
            deviations=zero,
            skewed=zero[:, :, :0],
            shared=zero[:, :, :0],
            own=np.diag(0.6 / np.arange(1, own + 1))[None],
            noise=np.array([0.3]),
            weights=certain,
            variances=certain,
            nodes=np.zeros((1, 0)),
            node_weights=certain,
            freedom=FREEDOMS[2],
        )
        return self.refined(maximise(self.grams, structure, start, _LONG), np.ones(1, bool))

    def _plain(self, sizes: Structure) -> Structure:
        """A random intercept and slope at most, which leaves all other shapes to the classes."""
        return replace(
            sizes, effects=sizes.effects.clip(max=2), own=sizes.own.clip(max=2), shared=0
        )

    def _partitions(self, k: int, fewer: MixtureFit) -> Iterator[Floats]:
        groups = [np.ones(len(self.grams), bool)]
        if len(self.grams) > 1:
            groups += [fewer.structure.parting] if k > 2 else self._promising_channels()
        for channels in groups:
            count = 4 if len(self.grams) == 1 else 1 if channels.sum() == 1 and k == 2 else 2
            yield from partitions(self.scores[channels], k, count, self.seed)

    def _promising_channels(self) -> list[Bools]:
        """The few channels in which two classes gain the most when the channel is fitted alone."""
        gains = []
        for alone in self._alone:
            one = alone.one
            starts = partitions(alone.scores, 2, 2, self.seed)
            gains.append(one.bic - alone._from(self._plain(one.structure), one.law, starts).bic)
        return [np.arange(len(gains)) == channel for channel in np.argsort(gains)[::-1][:3]]

    def _from(self, sizes: Structure, law: Law, starts: Iterable[Floats]) -> MixtureFit:
        """The start that does best in a few rounds, run to the end."""
        screened = np.ascontiguousarray(self.grams[..., :_SCREENED])
        fits = []
        for classes in starts:
            structure, start = self._parted(sizes, classes), law.unparted(len(classes))
            fits.append(maximise(screened, structure, start, _SHORT, classes[:, :_SCREENED]))
        best = least_bic(fits)
        fit = maximise(self.grams, best.structure, best.law, _LONG)
        structure = self._parted(sizes, fit.posterior)
        if (structure.parting == fit.structure.parting).all():
            return fit
        return least_bic([fit, maximise(self.grams, structure, fit.law, _LONG)])

    def _parted(self, sizes: Structure, classes: Floats) -> Structure:
        """The structure with deviations in the channels in which these classes differ."""
        generous = np.maximum(self.one.structure.effects, _PLAIN_DEVIATIONS).clip(max=self.ranks)
        deviations = np.where(sizes.parting, sizes.deviations, generous)
        parting = parting_channels(self.scores, classes, self.one.structure.effects)
        # A channel without deviations gets back all its factors, or it would need classes for them.
        return replace(
            sizes,
            deviations=np.where(parting, deviations, 0),
            effects=np.where(parting, sizes.effects, self.one.structure.effects),
            own=np.where(parting, sizes.own, self.one.structure.own),
        )


def _joined(fits: list[MixtureFit]) -> tuple[Structure, Law]:
    """Fits of one class to single channels, side by side."""

    def sizes(part: str) -> Any:
        return np.concatenate([getattr(fit.structure, part) for fit in fits])

    def curves(part: str) -> Any:
        parts = [getattr(fit.law, part)[0] for fit in fits]
        joined = np.zeros((len(parts), *np.max([own.shape for own in parts], axis=0)))
        for place, own in zip(joined, parts, strict=True):
            place[: own.shape[0], : own.shape[1]] = own
        return joined

    own_sizes = {part: sizes(part) for part in ("mean", "deviations", "effects", "own", "skewed")}
    structure = Structure(**own_sizes, shared_effects=sizes("effects"))
    coefficients = {
        part: curves(part) for part in ("mean", "deviations", "skewed", "shared", "own")
    }
    noise = np.concatenate([fit.law.noise for fit in fits])
    return structure, replace(fits[0].law, noise=noise, **coefficients)
