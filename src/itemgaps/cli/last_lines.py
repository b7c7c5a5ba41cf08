"""The last lines of `make`: the papers' counts, and where the report is.

It takes the arguments that Snakemake got, since they may name another folder. Snakemake's own
`onsuccess` would say nothing where the report is up to date.
"""

from argparse import ArgumentParser
from pathlib import Path

from itemgaps.reproduction.comparison import verdict_lines


def main() -> None:
    parser = ArgumentParser(allow_abbrev=False, add_help=False)
    parser.add_argument("-d", "--directory", type=Path, default=Path())
    parser.add_argument("-n", "--dry-run", "--dryrun", action="store_true")
    given, _ = parser.parse_known_args()
    page = (given.directory / "reports" / "index.html").absolute()
    if page.exists() and not given.dry_run:
        print(*verdict_lines(page.parent), f"The report is {page}", sep="\n")


if __name__ == "__main__":
    main()
