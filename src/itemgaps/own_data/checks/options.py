"""Who chose which option of a keyed item, and what that says of the key."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemgaps.data.grouped import ratio
from itemgaps.files.answers import raw_answers
from itemgaps.files.sample import Sample
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.evidence import FEWEST_ANSWERS, critical_z
from itemgaps.own_data.checks.flags import Flag

_MOST_OPTIONS = 10
_CLEARLY = 1.5
_RARE, _COMMON, _FAR_MORE = 0.1, 2 / 3, 1.5


@dataclass(frozen=True, eq=False)
class Options:
    """`texts` (item, option) has the commonest answers to the items `names`, padded with "". Their
    `moments` are of the choosers' ability and score, and `whole` pools all of an item's answers."""

    names: np.ndarray
    texts: np.ndarray
    moments: Moments
    whole: Moments

    @classmethod
    def of(cls, sample: Sample, abilities: np.ndarray) -> Options | None:
        """With the ability at each response of `sample.data`. None without a key."""
        if (answers := raw_answers(sample.loaded)) is None:
            return None
        recorded, data = sample.loaded.gaps.recorded, sample.data
        codes = answers.codes[recorded.observed & sample.kept[recorded.person]]
        unscored = data if sample.treatment.wrong == "none" else sample.with_gaps
        rows = np.flatnonzero(unscored.observed & (data.item < recorded.n_items))[codes >= 0]
        width = len(answers.levels)
        cells, pairs = pd.factorize(data.item[rows] * np.int64(width) + codes[codes >= 0])
        if not len(pairs):
            return None
        responses = abilities[rows], data.score[rows], data.person[rows], data.weights
        items, options = np.divmod(pairs, width)
        texts = np.array(answers.levels, dtype=object)[options]
        moments = Moments.empty((len(pairs),)).add(cells, *responses)
        return cls._commonest(recorded.item_names, items, texts, moments)

    @classmethod
    def _commonest(
        cls, names: np.ndarray, items: np.ndarray, texts: np.ndarray, moments: Moments
    ) -> Options:
        """From a list of all the answers that were given. The key's are always kept."""
        items, rows = np.unique(items, return_inverse=True)
        whole = np.zeros((len(items), moments.sums.shape[1]))
        np.add.at(whole, rows, moments.sums)
        order = np.lexsort((-moments.count, ~(moments.mean_y > 0), rows))
        ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
        kept, ranks = order[ranks < _MOST_OPTIONS], ranks[ranks < _MOST_OPTIONS]
        table = np.full((len(items), ranks.max() + 1), -1)
        table[rows[kept], ranks] = kept
        padded = Moments(np.vstack([moments.sums, np.zeros(whole.shape[1])]))
        return cls(names[items], np.append(texts, "")[table], padded[table], Moments(whole))

    @property
    def shares(self) -> np.ndarray:
        return ratio(self.moments.weight, self.whole.weight[:, None], 0.0)

    @property
    def is_key(self) -> np.ndarray:
        return self.moments.mean_y > 0

    def frame(self) -> pd.DataFrame:
        """A row for each option that someone chose."""
        order = np.argsort(self.texts, axis=1)
        rows, places = np.nonzero(np.take_along_axis(self.moments.count, order, axis=1))
        cells = rows, order[rows, places]
        columns = {
            "item": self.names[rows],
            "option": self.texts[cells],
            "key": self.is_key[cells],
            "n": self.moments.count[cells].astype(int),
            "share": self.shares[cells],
            "mean_ability": self.moments.mean_x[cells],
        }
        return pd.DataFrame(columns)

    def described(self, fewest: int = 1) -> dict[str, str]:
        """By item, its options in a line. The ability of fewer than `fewest` is not shown."""
        parts = defaultdict(list)
        for item, text, is_key, count, share, ability in self.frame().itertuples(index=False):
            mean = f" ({ability:+z.2f})" if count >= fewest else ""
            parts[item].append(f"{text}{'*' if is_key else ' '} {share:3.0%}{mean}")
        return {item: ",  ".join(own) for item, own in parts.items()}

    def flags(self) -> Iterator[Flag]:
        """Items with a rival: the wrong option whose choice goes most with ability.

        Its choosers are clearly abler than the key's, and far from as weak as is usual here; a key
        that far more persons take needs more evidence against it. Or else nearly everyone takes
        the rival, and the few who take the key are no abler.
        """
        moments, rows = self.moments, np.arange(len(self.names))
        key = Moments(np.sum(moments.sums * self.is_key[:, :, None], axis=1))
        wrong, sd = self.whole - key, np.sqrt(self.whole.variance_x)
        lead = (moments.mean_x - self.whole.mean_x[:, None]) * moments.weight
        common = self.shares >= _COMMON
        standing = np.where(common, np.inf, lead)
        rivals = np.where(self.is_key | (self.shares < _RARE), -np.inf, standing).argmax(axis=1)
        rival, shares = moments[rows, rivals], self.shares[rows, rivals]
        ahead = ratio(rival.mean_x - key.mean_x, sd)
        se = np.sqrt(ratio(rival.size + key.size, rival.size * key.size))
        gaps = ratio(key.mean_x - wrong.mean_x, sd)
        usual = np.median(gaps[np.isfinite(gaps)]) if np.isfinite(gaps).any() else 0.0
        critical = critical_z(len(rows))
        clearly = np.where(key.weight > _FAR_MORE * rival.weight, critical, _CLEARLY)
        abler = (ahead > clearly * se) & (ahead + usual > critical * se)
        deserted = common[rows, rivals] & (key.weight <= _RARE * self.whole.weight) & ~(ahead < 0)
        above_rest = ratio(rival.mean_x - self.whole.mean_x, sd) * np.sqrt(rival.size)
        unchosen = (key.count == 0) & (above_rest > critical_z(1) * np.sqrt(1 - shares.clip(max=1)))
        judged = ~self.is_key[rows, rivals] & (shares >= _RARE)
        judged &= self.whole.count >= FEWEST_ANSWERS
        doubtful = (abler & (above_rest > 0)) | deserted | unchosen
        for row in np.flatnonzero(judged & doubtful).tolist():
            yield self._flag(row, rivals[row], key[row])

    def _flag(self, row: int, rival: int, key: Moments) -> Flag:
        text, keys = self.texts[row, rival], " or ".join(self.texts[row, self.is_key[row]])
        share = key.weight / self.whole.weight[row]
        chosen = f"{self.shares[row, rival]:.0%} chose {text}"
        chosen += f" (mean ability {self.moments.mean_x[row, rival]:z.2f})"
        if keys:
            end = f", not {keys}: {chosen}, and {share:.0%} {keys} ({key.mean_x:z.2f})."
        else:
            end = f": {chosen}, and nobody the key's answer."
        # On a hard item with a sound key, a tempting mistake can draw the abler persons too.
        verb = "is probably" if self.shares[row, rival] > _FAR_MORE * share else "may be"
        return Flag(str(self.names[row]), "key", ("The key of ", f" {verb} {text}{end}"))
