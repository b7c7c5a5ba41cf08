"""The sets of draws among a table's columns: which a name stands for, and which are the outcome."""

from functools import cached_property

from itemgaps.data.layout import listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.draws import (
    complete,
    differ_in_mean,
    is_any_outcome,
    is_named_as_draws,
    may_be_draws,
    numbered_sets,
    repeat_known_values,
    stem_of,
    variable_of,
)
from itemgaps.files.guess.names import OF_DESIGN
from itemgaps.options import Names
from itemgaps.wording import option, some


class DrawSets:
    """A set goes by the stem of its columns' names, and `math_PV1`, ... also by `math`."""

    def __init__(self, table: Source) -> None:
        self.table = table
        numbered = numbered_sets(table.names).items()
        self._sets = {stem: names for stem, names in numbered if stem not in table.names}
        self._plain = list(filter(is_named_as_draws, self._sets))
        self._named = {name: stem for stem in self._sets if (name := variable_of(stem))}
        self._completing: dict[str, list[str]] = {}

    @cached_property
    def names(self) -> list[str]:
        """The columns, and what stands for several."""
        stems = [stem for stem, names in self._sets.items() if len(names) > 1]
        return list(dict.fromkeys([*self.table.names, *stems, *self._named]))

    def columns(self, name: str) -> list[str]:
        """A variable's draws, or else its own column."""
        if name in self.table.names:
            return self.completed(name) or [name]
        return self._sets.get(self._named.get(name, name), [name])

    def completed(self, name: str) -> list[str]:
        """The draws that fill a column's gaps, whatever follows its name in theirs."""
        if name not in self._completing:
            self._completing[name] = self._completed(name)
        return self._completing[name]

    def _completed(self, name: str) -> list[str]:
        if name not in self.table.names:
            return []
        if name in self._named and not self._is_scale(name):
            return self._sets[self._named[name]]
        own = [stem for stem in self._sets if stem.startswith(f"{name}_")]
        sets = (self._sets[stem] for stem in sorted(own, key=len))
        return next((names for names in sets if complete(self.table, names, name)), [])

    def _is_scale(self, name: str) -> bool:
        """Whether `name_PV1`, ... are an outcome of `pv`, and not a background variable's draws."""
        draws = self._sets[self._named[name]]
        if self._plain or repeat_known_values(self.table, draws):
            return False
        return name not in self.table.names or not complete(self.table, draws, name)

    @cached_property
    def plausible(self) -> dict[str, list[str]]:
        """The one set named like PV1, PV2, ..., or else those of each scale."""
        if self._plain:
            return {stem: self._sets[stem] for stem in self._plain if len(self._plain) == 1}
        stems = [stem for name, stem in self._named.items() if self._is_scale(name)]
        return {self._label(stem): self._sets[stem] for stem in stems}

    def _label(self, stem: str) -> str:
        name = variable_of(stem)
        return name if name and name not in self.table.names else stem

    def outcomes(self, values: Names, response: str | None) -> dict[str, list[str]]:
        """The columns of each outcome: as asked, or the formula's, or the plausible values."""
        if listed(values):
            return self.select(values, one_variable=True)
        if response and response in self.names:
            return self.select([response])
        if self.plausible:
            return self.plausible
        stems = self._plain or list(filter(self._may_be_the_outcome, self._sets))
        raise InputError(
            f"Name the outcome with {option('values')}: its plausible values, one column, or "
            "`score` for the mean item score."
            + (f" Numbered columns start with {some(stems)}." * bool(stems))
        )

    def _may_be_the_outcome(self, stem: str) -> bool:
        fills_gaps = self.completed(stem.rpartition("_")[0]) == self._sets[stem]
        drawn = may_be_draws(self.table, self._sets[stem], 2)
        return drawn and not (fills_gaps or OF_DESIGN.fullmatch(stem))

    def select(self, patterns: Names, one_variable: bool = False) -> dict[str, list[str]]:
        """The variables that names and patterns stand for. Numbered draws count as one.

        With `one_variable`, so do any numbered columns, and several must all be draws.
        """
        parts = [patterns] if patterns in self.names else listed(patterns)
        found: dict[str, list[str]] = {}
        for part in parts:
            known = part not in self.table.names and (part in self._sets or part in self._named)
            for name in [part] if known else select_columns([part], self.table.names):
                found[self._label(name) if known else name] = self.columns(name)
        singles = [name for name, columns in found.items() if columns == [name]]
        for stem, names in numbered_sets(singles).items():
            if len(names) > 1 and (one_variable or self._look_like_draws(names)):
                found = {name: own for name, own in found.items() if name not in names}
                found[self._label(stem)] = names
        for columns in found.values():
            if differ_in_mean(self.table, columns):
                raise InputError(
                    f"{some(columns)} differ too much in their means to be draws of one variable. "
                    f"Name one of them. To add up items, use {option('scales')}."
                )
        drawn = (may_be_draws(self.table, columns, 2) for columns in found.values())
        if one_variable and len(found) > 1 and not all(drawn):
            raise InputError(
                f"{option('values')} takes the plausible values of one variable, which differ only "
                f"by a number, or several such sets. These are neither: {some([*found])}."
            )
        return found

    def _look_like_draws(self, names: list[str]) -> bool:
        return may_be_draws(self.table, names) and not differ_in_mean(self.table, names)

    def explained(self, response: str, outcomes: dict[str, list[str]]) -> list[str]:
        """The outcomes that a formula's left side names. A word such as PV names them all."""
        own = [
            name
            for name, columns in outcomes.items()
            if response in (name, stem_of(columns[0])) or self.columns(response) == columns
        ]
        if not own and not is_any_outcome(response, self.table):
            name, columns = next(iter(outcomes.items()))
            raise InputError(
                f"The formula explains {response}, but the outcome is {some(columns)}. "
                f"To explain that, write `{name} ~ ...`."
            )
        return own or list(outcomes)

    def whole_set(self, columns: list[str]) -> list[str]:
        """All the plausible values that these are some of, or else just these."""
        names = self._sets.get(stem_of(columns[0]), [])
        return names if {*columns} < {*names} and may_be_draws(self.table, names) else columns
