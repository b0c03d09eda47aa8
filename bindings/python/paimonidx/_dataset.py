"""The names under which version 0.1.0 pickled a dataset and its fragment."""

from ._pushdown.dataset import TableDataset, _AsOneFile

__all__ = ["TableDataset", "_AsOneFile"]
