"""The files of an export, in a folder or a zip. A zip is read in memory and never unpacked."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from isal import isal_zlib

from hepar.errors import InputError
from hepar.limits import check_file_count, check_unpacked_size

_ENCRYPTED = 1
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_RAW_DEFLATE = -15


class Member(NamedTuple):
    """One file of an export."""

    name: str
    """Its path from the export's root, with forward slashes."""
    size_bytes: int
    entry: int | None = None
    """Its place in the zip's directory, where names may repeat."""

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


class Export(ExitStack):
    """A folder, a zip or one file, open to any thread. A DICOMDIR stands for its folder."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.is_folder = path.is_dir() or (path.name.upper() == "DICOMDIR" and path.is_file())
        self._root = path if path.is_dir() else path.parent
        if not self.is_folder and not path.is_file():
            raise InputError(f"{path} is not a file or a folder. Check the path.")
        self._zip = self._open_zip() if not self.is_folder and _is_zip(path) else None

    @property
    def is_zip(self) -> bool:
        return self._zip is not None

    def members(self, limited: bool = True) -> list[Member]:
        """All files in order of name. Unless `limited`, a folder may hold any number."""
        if self._zip:
            return sorted(self._zip_members(self._zip))
        if not self.is_folder:
            return [Member(self.path.name, self.path.stat().st_size)]
        found = []
        for member in _walk(self._root):
            found.append(member)
            if limited:
                check_file_count(self.path, len(found))
        return sorted(found)

    def on_disk(self, member: Member) -> Path:
        """The file that holds `member`: itself, or the zip."""
        return self.path if self._zip else self._root / member.name

    def read(self, member: Member, limit_bytes: int) -> bytes:
        """The start of a file, or all of it if it is no longer than `limit_bytes`."""
        count = min(limit_bytes, member.size_bytes)
        if self._zip is None or member.entry is None:
            with self.on_disk(member).open("rb", buffering=0) as file:
                return file.readall() if count == member.size_bytes else file.read(count)
        entry = self._zip.infolist()[member.entry]
        if count == entry.file_size > entry.compress_size and entry.compress_type:
            return _inflate_entry(self._zip, entry)
        with self._zip.open(entry) as stream:
            return stream.read(count)

    def _open_zip(self) -> zipfile.ZipFile:
        stream = self.enter_context(self.path.open("rb"))
        try:
            return zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            self.close()
            raise InputError(
                f"{self.path} is a zip that is damaged or cut short. Copy or export it again."
            ) from error

    def _zip_members(self, archive: zipfile.ZipFile) -> Iterator[Member]:
        entries = archive.infolist()
        check_file_count(self.path, len(entries))
        check_unpacked_size(self.path, sum(entry.file_size for entry in entries))
        for number, entry in enumerate(entries):
            name = entry.filename.replace("\\", "/")
            if name.endswith("/") or any(map(_is_clutter, PurePosixPath(name).parts)):
                continue
            if entry.flag_bits & _ENCRYPTED:
                raise InputError(f"{self.path} has a password. Unpack it and give the folder.")
            if entry.compress_type not in _COMPRESSIONS:
                raise InputError(
                    f"{self.path} uses a compression other than deflate. "
                    "Unpack it and give the folder."
                )
            yield Member(name, entry.file_size, number)


def inflate(packed: bytes, limit_bytes: int) -> bytes:
    """At most `limit_bytes` from a raw deflate stream, which may be cut short."""
    return isal_zlib.decompressobj(_RAW_DEFLATE).decompress(packed, limit_bytes)


def _inflate_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Take the packed bytes as if they were stored, since isal inflates faster than zipfile."""
    packed = zipfile.ZipInfo(entry.orig_filename)
    packed.header_offset, packed.flag_bits = entry.header_offset, entry.flag_bits
    packed.file_size = packed.compress_size = entry.compress_size
    data = inflate(archive.read(packed), entry.file_size)
    if isal_zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile("its checksum in the zip is wrong")
    return data


def _is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _is_clutter(name: str) -> bool:
    return name == "__MACOSX" or name.startswith("._")


def _walk(root: Path) -> Iterator[Member]:
    """The regular files under `root`. Links are followed, but never in a circle or up the tree."""
    seen = set(root.resolve().parents)
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        folder = (root / prefix).resolve()
        if folder in seen:
            continue
        seen.add(folder)
        # A disc or a stick has system folders that nobody may open.
        with suppress(*[PermissionError] if prefix else []), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if _is_clutter(entry.name):
                    continue
                if entry.is_dir():
                    waiting.append(f"{prefix}{entry.name}/")
                elif entry.is_file():
                    yield Member(prefix + entry.name, entry.stat().st_size)
