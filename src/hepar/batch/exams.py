"""The DICOM scans under a folder or in a zip: one for each exam."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hepar.batch.fingerprint import digest
from hepar.batch.scan import Scan
from hepar.errors import InputError
from hepar.io.dicom.exams import Exam, find_exams
from hepar.io.dicom.files import Export, Member
from hepar.io.dicom.headers import Contents, read_headers
from hepar.io.formats import case_name


def scans_in_folder(root: Path, files: Sequence[Path]) -> list[Scan]:
    """The exams under `root`, named from it, and those `.dcm` `files` that are beyond reading."""
    exams = _with_copies(_exams_by_folder(root), files)
    scans = [_folder_scan(root, exam) for exam in exams]
    return _told_apart([*scans, *_beyond_reading(root, files, exams)])


def scans_in_file(path: Path, name: str, stem: str) -> list[Scan]:
    """The exams in a zip or a DICOM file. There may be none."""
    whole = Scan(name=name, stem=stem, path=path)
    try:
        exams = find_exams(path)
    except InputError as error:
        return [replace(whole, error=str(error))]
    scans = []
    for exam in exams:
        scan = replace(whole, exam=_tag(exam, exam.folder), members=exam.members, error=_why(exam))
        if len(exams) > 1 and exam.folder:
            scan = replace(scan, name=f"{name}/{exam.folder}")
        scans.append(scan)
    return _told_apart(scans)


def holds_scan_names(path: Path) -> bool:
    """Whether a zip holds a file that is named like a scan."""
    with Export(path) as export:
        names = [Path(member.name) for member in export.members()]
    return any(case_name(name) != name.name for name in names)


def _exams_by_folder(folder: Path) -> list[Exam]:
    """Without a study UID, volumes in different folders may be different people's: keep all."""
    exams = find_exams(folder)
    unsure = {e.visit.key for e in exams if not e.visit.study_uid and e.volumes_found > 1}
    kept = [exam for exam in exams if exam.visit.key not in unsure or not exam.folder]
    for child in sorted(folder.iterdir()) if unsure else ():
        if child.is_dir() and not folder.resolve().is_relative_to(child.resolve()):
            kept += [exam for exam in _exams_by_folder(child) if exam.visit.key in unsure]
    return kept


def _with_copies(exams: list[Exam], files: Sequence[Path]) -> list[Exam]:
    """Give each folder that holds a whole copy of an exam's volume an exam of its own.

    A search keeps one copy of each image, so one file of each folder is looked up among those.
    """
    owners = {i.sop_instance_uid: e for e in exams if e.best for i in e.best.images}
    folders: dict[Path, list[Path]] = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    holders: dict[Exam, list[Path]] = defaultdict(list)
    for folder, held in folders.items():
        for image in _contents(held[len(held) // 2]).images[:1]:
            if image.sop_instance_uid and image.sop_instance_uid in owners:
                holders[owners[image.sop_instance_uid]].append(folder)
    return [copy for exam in exams for copy in _whole_copies(exam, holders[exam]) or [exam]]


def _whole_copies(exam: Exam, folders: list[Path]) -> list[Exam]:
    if len(folders) < 2 or not exam.visit.study_uid:
        return []
    found = (copy for folder in folders for copy in find_exams(folder))
    whole = exam.series_uid, len(exam.members)
    return [copy for copy in found if (copy.series_uid, len(copy.members)) == whole]


def _contents(file: Path) -> Contents:
    with Export(file.parent) as export:
        return read_headers(export, [Member(file.name, file.stat().st_size)])


def _folder_scan(root: Path, exam: Exam) -> Scan:
    alone = len(exam.members) == 1 and exam.best is not None
    path = exam.files[0] if alone else exam.path / exam.folder
    members = tuple(
        member._replace(name=posixpath.relpath(f"/{member.name}", f"/{exam.folder}"))
        for member in exam.members
    )
    return replace(_at(root, path), exam=_tag(exam), members=members, error=_why(exam))


def _beyond_reading(root: Path, files: Sequence[Path], exams: list[Exam]) -> Iterator[Scan]:
    """A folder with such files and no exam, or such a file among exams of one file each."""
    known = {file for exam in exams for file in exam.files}
    with_exam = {file.parent for file in known}
    done = {file.parent for exam in exams if len(exam.files) > 1 for file in exam.files}
    for file in files:
        if file.suffix.lower() != ".dcm" or file in known or file.parent in done:
            continue
        if file.parent not in with_exam:
            done.add(file.parent)
        if damaged := _contents(file).damaged:
            scan = _at(root, file if file.parent in with_exam else file.parent)
            yield replace(scan, error=f"{file} {damaged[0].cause}. Copy or export it again.")


def _at(root: Path, path: Path) -> Scan:
    relative = path.relative_to(root)
    stem = (relative.parent / (case_name(path).strip(".") or "scan")).as_posix()
    return Scan(name=relative.as_posix(), stem=stem, path=path)


def _tag(exam: Exam, folder: str = "") -> str:
    return digest((exam.visit.key, "" if exam.best else folder))


def _why(exam: Exam) -> str | None:
    if exam.best and exam.best.unreadable:
        return f"The series cannot be read: {exam.best.unreadable}. Export it again."
    return exam.refusal


def _told_apart(scans: list[Scan]) -> list[Scan]:
    """Where exams share a folder, name each by its first file too."""
    uses = Counter(scan.name for scan in scans)
    return [
        replace(scan, name=f"{scan.name} [{posixpath.basename(scan.members[0].name)}]")
        if uses[scan.name] > 1 and scan.members
        else scan
        for scan in scans
    ]
