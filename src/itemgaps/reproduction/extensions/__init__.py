"""The findings of the studies that go beyond the papers. A module has its study's name."""
