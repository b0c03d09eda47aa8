"""A table's branches."""

from .. import _native
from .._display.logs import logged, long_running
from .._native import arguments
from .base import TableBase


class Branches(TableBase):
    def branches(self) -> list[str]:
        """Lists the names of the branches besides "main", sorted.

        >>> t.branches()
        []
        """
        return list(self._describe("list_branches"))

    @logged
    def create_branch(self, name: str, *, tag: str | None = None) -> None:
        """Makes a branch that starts with the rows of a tag, or else empty. Open it with open_table(branch=name).

        >>> t.create_tag("loaded")
        >>> t.create_branch("trial", tag="loaded")
        >>> pi.open_table(t.path, branch="trial").scan().count()
        3
        """
        _native.call("create_branch", self._handle, arguments.text("name", name), arguments.optional_text("tag", tag))

    @logged
    def delete_branch(self, name: str) -> None:
        """Deletes a branch, with its snapshots and tags.

        >>> t.create_branch("trial")
        >>> t.delete_branch("trial")
        >>> t.branches()
        []
        """
        _native.call("delete_branch", self._handle, arguments.text("name", name))

    @long_running
    def fast_forward(self, name: str) -> None:
        """Makes this branch continue as the named one does, and discards what it has done since they parted.

        >>> t.create_tag("loaded")
        >>> t.create_branch("trial", tag="loaded")
        >>> pi.open_table(t.path, branch="trial").delete("id = 1").rows
        1
        >>> t.fast_forward("trial")
        >>> t.scan().count()
        2
        """
        _native.call("fast_forward", self._handle, arguments.text("name", name))
