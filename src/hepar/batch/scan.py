"""One scan of a batch. It holds paths only, so it can go to a worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hepar.errors import InputError
from hepar.io import load
from hepar.volume import Volume

if TYPE_CHECKING:
    from hepar.io.dicom.files import Member


@dataclass(frozen=True, kw_only=True)
class Scan:
    name: str
    """What the table calls it."""
    stem: str
    """The path, with slashes and without an ending, that its outputs take if it is free."""
    path: Path
    """Its file or zip, or the folder of its DICOM files. Absolute."""
    exam: str = ""
    """A hash that tells the DICOM exams at one path apart."""
    members: tuple[Member, ...] = ()
    """The DICOM files of its volume, from `path`."""
    error: str | None = None
    """Why it cannot be read, where finding it showed that."""

    @property
    def key(self) -> str:
        """What stays the same from run to run."""
        return f"{self.path}|{self.exam}"

    @property
    def files(self) -> list[Path]:
        """The files on disk that hold it, without the data file of a detached header."""
        if self.members and self.path.is_dir():
            return [self.path / member.name for member in self.members]
        return [self.path]

    def load(self, threads: int) -> Volume:
        if not self.members:
            return load(self.path, threads=threads)
        from hepar.io.dicom.choosing import best_for_liver
        from hepar.io.dicom.files import Export
        from hepar.io.dicom.grouping import find_stacks
        from hepar.io.dicom.headers import read_headers
        from hepar.io.dicom.reader import read_stack

        with Export(self.path) as export:
            contents = read_headers(export, self.members)
            stacks = find_stacks(contents)
            if contents.damaged or not stacks:
                raise InputError(f"{self.path} changed during the run. Repeat the command.")
            return read_stack(export, best_for_liver(stacks), self.members, 1, threads)
