"""The findings of the studies that go beyond the papers. `jobs.py` lists them."""
