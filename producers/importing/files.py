"""Importing files, from paths to a report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from daicho.errors import Invalid
from daicho.producers.importing import finding
from daicho.producers.importing.edition import Edition
from daicho.producers.importing.readers import formats
from daicho.producers.importing.readers.items import BadLine, Empty, Hints, Item, Notice, Skipped
from daicho.producers.importing.readers.sources import Source
from daicho.producers.importing.report import Report
from daicho.producers.importing.sender import Destination, Sender


@dataclass(frozen=True)
class Options:
    hints: Hints = field(default_factory=Hints)
    encoding: str | None = None
    domain: str | None = None
    extract: bool = True
    dry_run: bool = False


def import_files(
    connect: Callable[[], Destination],
    paths: Sequence[Path],
    options: Options,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Every file is tried before anything is sent, so one of unknown shape or with unclear dates stores nothing."""
    report = Report(dry_run=options.dry_run)
    with ExitStack() as opened:
        files: list[tuple[Source, formats.Format]] = []
        for path in paths:
            files += _readable(opened.enter_context(finding.find(path, options.encoding)), connect, options, report)
        report.warnings += finding.warnings(list(paths))
        client, done, total = connect(), 0, sum(source.size for source, _ in files)
        for source, format in files:
            report.formats[source.name] = format.name
            edition = _edition(source, format)
            sender = Sender(client, source, report, options.domain, options.extract, edition)
            with _naming(source), suppress(Empty):
                for item in formats.read(source, options.hints, format):
                    _take(item, source, sender, report)
                    if edition and isinstance(item, BadLine):
                        edition.is_whole = False
                    progress(done + source.position, total)
            sender.finish()
            done += source.size
    return report


def _edition(source: Source, format: formats.Format) -> Edition | None:
    """Memory follows the edits of a Markdown file on disk. One in a zip has no lasting path."""
    return Edition(source.file) if source.file and format is formats.MARKDOWN else None


def _was_emptied(edition: Edition | None, connect: Callable[[], Destination], domain: str | None) -> bool:
    """An empty file is an error, unless it has lines to forget."""
    return edition is not None and bool(connect().import_lines([edition.end(domain)], dry_run=True).lines[0].forgotten)


def _readable(
    found: list[Source], connect: Callable[[], Destination], options: Options, report: Report
) -> list[tuple[Source, formats.Format]]:
    """Of a folder or a zip, the files that can be read. The others are reported, unless that is all of them."""
    readable, faults = [], []
    for source in found:
        try:
            with _naming(source):
                format = formats.detect(source, options.hints)
                try:
                    next(formats.read(source, options.hints, format))
                except Empty:
                    if not _was_emptied(_edition(source, format), connect, options.domain):
                        raise
            readable.append((source, format))
        except Invalid as error:
            faults.append(error)
    if not readable:
        raise faults[0]
    for fault in faults:
        report.count("skipped", ["file that could not be read"])
        report.warnings.append(str(fault))
    return readable


def _take(item: Item, source: Source, sender: Sender, report: Report) -> None:
    match item:
        case Skipped():
            report.count("skipped", [item.reason], item.count)
        case BadLine():
            report.count("bad")
            report.note(source.name, item.line, item.reason)
        case Notice():
            report.warnings.append(f"{source.name}: {item.text}")
        case _:
            sender.add(item)


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise type(error)(f"{source.name}: {error}") from None
