"""Which person columns are background variables."""

from itemgaps.data.dataset import Dataset

ABILITY = "ability"
BOOKLET = "booklet"


def background_names(data: Dataset) -> list[str]:
    """The person columns other than the id, the booklet and a drawn ability."""
    return [name for name in list(data.persons)[1:] if name not in (ABILITY, BOOKLET)]
