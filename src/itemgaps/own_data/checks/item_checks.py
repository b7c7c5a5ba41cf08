"""All checks of a calibration. Nothing is computed until it is asked for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset
from itemgaps.files.answering import ANSWERING, GapCounts
from itemgaps.files.person_scores import marked_reversed
from itemgaps.files.sample import Sample
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.checks.item_fit import ItemFit
from itemgaps.models.irt.checks.item_rest import item_rest
from itemgaps.models.irt.checks.left_out import LeftOut
from itemgaps.own_data.checks.direction import are_ratings, direction_flags
from itemgaps.own_data.checks.evidence import FEWEST_ANSWERS
from itemgaps.own_data.checks.flags import Flag, sentences
from itemgaps.own_data.checks.groups import group_flags
from itemgaps.own_data.checks.misfit import STEEPER, misfit_flags
from itemgaps.own_data.checks.omissions import omission_flags, omission_notes
from itemgaps.own_data.checks.options import Options
from itemgaps.own_data.unnamed_scales import unnamed_scale_notes
from itemgaps.wording import counted, some

_FEW_ANSWERS = 100


@dataclass(frozen=True, eq=False)
class ItemChecks:
    """The statistics of the `fit` to the `sample`, and the flags that follow from them."""

    fit: Calibration
    sample: Sample

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """A row an item."""
        items, fit = self.fit.items, self._item_fit
        rest = np.fmax.reduce([self._item_rest(items.scale == name) for name in items.scales])
        columns = {"infit": fit.infit, "outfit": fit.outfit, "rmsd": fit.rmsd}
        return pd.DataFrame({"item": items.names, "item_rest": rest, **columns})

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """A row for each item in each group that has answered it. Without groups it is empty."""
        fit = self._item_fit
        items, groups = np.nonzero(np.isfinite(fit.group_rmsd.T) & bool(self.sample.groups))
        columns = {
            "item": self.fit.items.names[items],
            "group": np.array(self.fit.membership.levels)[groups],
            "rmsd": fit.group_rmsd[groups, items],
            "md": fit.group_md[groups, items],
        }
        return pd.DataFrame(columns)

    @property
    def group_columns(self) -> pd.DataFrame:
        """`by_group` with a row an item, and the columns (statistic, group)."""
        fit, groups = self._item_fit, self.fit.membership.levels
        values = np.stack([fit.group_rmsd.T, fit.group_md.T], axis=2)
        columns = pd.MultiIndex.from_tuples([(s, g) for g in groups for s in ("rmsd", "md")])
        return pd.DataFrame(values.reshape(len(values), -1), self.fit.items.names, columns)

    @cached_property
    def originals(self) -> np.ndarray:
        """The sample's item behind each of the fit's, which differs for one freed in a group."""
        rows = np.arange(self.fit.data.n_items)
        if len(rows) > self.sample.data.n_items:
            rows[self.fit.data.item] = self.sample.data.item
        return rows

    @property
    def left_out(self) -> LeftOut:
        return self._from_posteriors[0]

    @cached_property
    def options(self) -> Options | None:
        return Options.of(self.sample, self.left_out.abilities)

    @cached_property
    def with_gaps(self) -> Dataset:
        """The persons' responses to the file's items, with every gap that is known to be one."""
        loaded = self.sample.loaded.as_recorded
        given = sum(loaded.counts("item")[kind].sum() for kind in GapCounts._fields)
        all_coded = given == len(loaded.data.score)
        data = loaded.data if all_coded or loaded.undeclared_design else loaded.with_gaps()
        return replace(data.select_persons(self.sample.kept), sampling=self.fit.data.sampling)

    @cached_property
    def flags(self) -> list[Flag]:
        """Keys come first. An item with a doubtful key gets no other flag, as all would follow.
        Nor does a reversed one, unless its slope allows for that."""
        directed = [*(self.options.flags() if self.options else ()), *self.by_direction]
        keys = [flag for flag in directed if flag.kind != "misfit"]
        flat = [flag for flag in directed if flag.kind == "misfit"]
        miskeyed = {flag.item for flag in keys} - set(self.fit.items.names[self.turned].tolist())
        others = [*flat, *self._by_fit({flag.item for flag in flat}, miskeyed)]
        flags = keys + [flag for flag in others if flag.item not in miskeyed]
        if self.sample.groups and self._has_omissions:
            flags += omission_flags(self.with_gaps, self.fit.membership)
        return flags

    @property
    def flagged(self) -> list[str]:
        """The items that need a look, in the order of the file."""
        names = self.fit.items.names
        return names[np.isin(names, [flag.item for flag in self.flags])].tolist()

    @property
    def headline(self) -> str:
        if flagged := self.flagged:
            verb = "needs" if len(flagged) == 1 else "need"
            return f"{counted(len(flagged), 'item')} {verb} a look: {some(flagged, 20)}."
        answers = np.median(self.fit.n_scores[self.measuring])
        if answers < FEWEST_ANSWERS:
            return "The items have too few answers to be checked."
        caveat = " With so few answers, only a gross fault shows." * bool(answers < _FEW_ANSWERS)
        return f"No item needs a look.{caveat}"

    @cached_property
    def findings(self) -> list[str]:
        """The flags as sentences, and what differs between groups on the whole test."""
        found = [*self.unnamed_scales, *sentences(self.flags)]
        if self.sample.groups and self._has_omissions:
            counts, weights = self.sample.gap_counts, self.fit.data.weights
            found += omission_notes(counts, self.fit.membership, weights)
        return found

    @cached_property
    def unnamed_scales(self) -> list[str]:
        """Ratings that seem reversed, or unrelated to the others, may be on another scale."""
        doubtful = self.by_direction and self._rated.any()
        return [*unnamed_scale_notes(self.sample.everyone)] if doubtful else []

    @cached_property
    def measuring(self) -> np.ndarray:
        """True for the items of the file, and false for the indicators of their being answered."""
        return (self.fit.items.scale != ANSWERING) | (not self.sample.treatment.propensity)

    @cached_property
    def turned(self) -> np.ndarray:
        """True for the reversed items that the model has turned round, by a negative slope."""
        return (self._rated & (self.fit.items.a < 0)) | (self._signs < 0)

    @cached_property
    def _rated(self) -> np.ndarray:
        return are_ratings(self.fit.items, self.sample.data.lowest_values[self.originals])

    @cached_property
    def _signs(self) -> np.ndarray:
        """-1 for an item with a negative slope that the item table calls reversed, and else 1."""
        backwards = self.fit.items.a < 0
        marked = marked_reversed(self.sample.loaded) if backwards.any() else []
        is_marked = np.isin(self.sample.data.item_names, marked)[self.originals]
        return np.where(backwards & is_marked, -1.0, 1.0)

    @cached_property
    def _has_omissions(self) -> bool:
        return self.sample.loaded.as_recorded.counts("item")["omitted"].sum() > 0

    @cached_property
    def _from_posteriors(self) -> tuple[LeftOut, ItemFit]:
        left_out = LeftOut(self.fit, keep=self.sample.loaded.from_answers)
        return left_out, ItemFit.of(self.fit, left_out)

    @property
    def _item_fit(self) -> ItemFit:
        return self._from_posteriors[1]

    def _item_rest(self, on_scale: np.ndarray) -> np.ndarray:
        means = np.where(on_scale, self.left_out.by_ability.pooled(1).mean_y, np.nan)
        length = len(np.unique(self.originals[np.isfinite(means)]))
        signs = np.where(self.turned, -1.0, 1.0)
        return self._signs * item_rest(self.fit.data, means, signs, length)

    @cached_property
    def by_direction(self) -> list[Flag]:
        """The items that run against their scale, or hardly with it."""
        items, whole = self.fit.items, self.left_out.by_ability.pooled(1)
        flags: list[Flag] = []
        for scale in items.scales:
            own = (items.scale == scale) & self.measuring & (items.top_scores > 0)
            about = items.top_scores[own], self._signs[own], self._rated[own]
            flags += direction_flags(items.names[own], whole[own], *about)
        return flags

    def _by_fit(self, explained: set[str], miskeyed: set[str]) -> Iterator[Flag]:
        """A wrong key shrinks its scale, and so makes the sound items look too steep."""
        items = self.fit.items
        used = self.measuring & (items.top_scores > 0)
        names, tops = items.names[used], items.top_scores[used]
        cells = self.left_out.by_group[:, used]
        shrunk = items.scale[np.isin(items.names, list(miskeyed))]
        excused = set(items.names[np.isin(items.scale, shrunk)].tolist())
        for flag in misfit_flags(names, cells.pooled(0), tops):
            if flag.item not in explained and not (flag.words == STEEPER and flag.item in excused):
                yield flag
        if len(levels := self.fit.membership.levels) > 1:
            yield from group_flags(names, levels, cells, tops)
