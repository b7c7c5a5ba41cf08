"""What the Snakefile needs: its settings, its studies and the environment of its jobs."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, TypeVar
from urllib.parse import unquote

from itemgaps.errors import InputError, unknown
from itemgaps.models.kernels.cache_folder import cache_folder
from itemgaps.study.encoding import digest
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.r.session import R
from itemgaps.study.run import trial
from itemgaps.study.run.report_check import check_parameters
from itemgaps.study.run.workers import WORKERS
from itemgaps.study.spec.load import load_study, study_name
from itemgaps.study.spec.schema import Replications, Section, Seed, validate

PACKAGE = Path(__file__).resolve().parents[2]
T = TypeVar("T")

Plans = dict[tuple[Path, int | None, int | None], Plan]
"""By the arguments of `load_study`."""

CHECKED: Plans = {}
"""What a command has planned and tried before it became Snakemake, by a fork."""


class Config(Section):
    """The keys of config.yaml and `--config`."""

    seed: Seed | None = None
    replications: Replications | None = None
    studies: str | list[str] | None = None
    papers: list[str] = []  # noqa: RUF012
    allow_failing: bool = False
    workers: bool = True


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with the message of an InputError, which Snakemake would bury in a traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")


class _OnDemand(dict[str, T]):
    """Values made on first use, so that a run pays only for the studies that it needs."""

    def __init__(self, make: Callable[[str], T]) -> None:
        self.make = make

    def __missing__(self, name: str) -> T:
        with plain_errors():
            return self.setdefault(name, self.make(name))


class Selection:
    """The studies of one call of Snakemake: papers and extensions by name, or a user's file."""

    def __init__(self, config: dict[str, Any], folder: Path) -> None:
        settings = validate(Config, config, "config")
        paths = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
        chosen = [settings.studies] if isinstance(settings.studies, str) else settings.studies
        self.own: list[str] = []
        if chosen and len(chosen) == 1 and chosen[0] not in paths:
            file = _path(chosen[0])
            if file.is_file():
                chosen = self.own = [study_name(file)]
                paths = {study_name(file): file}
        for name in chosen or ():
            if name not in paths:
                raise InputError(f"{unknown('study', name, paths)} Or give the path of one file.")
        built_in = [name for name in chosen or paths if name not in self.own]
        self.papers = [name for name in settings.papers if name in built_in]
        self.extensions = [name for name in built_in if name not in settings.papers]
        self.allow_failing, self.workers = settings.allow_failing, settings.workers
        self.default = chosen or self.papers
        self.overrides = {"seed": settings.seed, "replications": settings.replications}
        self.studies = _OnDemand(lambda name: load_study(paths[name], **self.overrides))
        self.plans = _OnDemand(lambda name: Plan(self.studies[name]))
        for name, path in paths.items():
            if plan := CHECKED.get((path, settings.seed, settings.replications)):
                self.studies[name], self.plans[name] = plan.study, plan

    def check(self) -> None:
        """Try one data set of each condition, and look for the parameters that a report names."""
        for name, plan in self.plans.items():
            if plan not in CHECKED.values():
                if not Path(plan.tables).exists():
                    trial.check(plan)
                if name in self.own:
                    check_parameters(plan, Path())
        R.close()


def in_worker(own_process: Callable[..., None]) -> Callable[..., None]:
    """In place of the function by which a rule runs its shell command, one that asks a worker."""

    def run(*given: Any) -> None:
        _, _, params, _, threads, resources, [log] = given[:7]
        if threads > 1:
            own_process(*given)
        elif not WORKERS.run(params.spec, Path(log), resources.tmpdir):
            raise CalledProcessError(1, "itemgaps.study.run.job")

    return run


def _path(text: str) -> Path:
    """A path, given as it is or as a URI."""
    if text.startswith("file://"):
        text = unquote(text.removeprefix("file://"), errors="surrogateescape")
    return Path(text)


def shell_prefix(conda: bool) -> str:
    """The start of each job's command: which Python it gets, and on how many threads."""
    # Without the safe path, a file in the work folder could hide a module.
    exports = ["PYTHONSAFEPATH=1", 'NUMBA_NUM_THREADS="${{OMP_NUM_THREADS:-1}}"']
    if conda:
        exports.append(f"PYTHONPATH={_quoted(_folder_of_package_alone())}")
    else:
        exports.append(f'PATH={_quoted(Path(sys.executable).parent)}:"$PATH"')
    return f"set -euo pipefail; export {' '.join(exports)}; "


def _quoted(path: Path) -> str:
    """Snakemake formats the prefix before the shell reads it."""
    return shlex.quote(str(path)).replace("{", "{{").replace("}", "}}")


def _folder_of_package_alone() -> Path:
    """A folder from which conda's Python imports itemgaps and none of this Python's libraries."""
    if PACKAGE.parent.name == "src":
        return PACKAGE.parent
    # numba keys its cache by path, so the link has one place for all work folders.
    folder = cache_folder("packages", digest(str(PACKAGE)))
    with suppress(FileExistsError):
        (folder / PACKAGE.name).symlink_to(PACKAGE)
    return folder
