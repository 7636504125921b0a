"""Reading a log to a known point, for tests."""

from contextlib import closing


def take(reader, count):
    entries = []
    while len(entries) < count:
        batch = reader.read(count - len(entries), 30)
        assert batch, f"the log gave {len(entries)} of {count} records"
        entries += batch
    return entries


def read_all(log):
    """Every record, by position."""
    with closing(log.reader({})) as reader:
        return sorted(take(reader, sum(log.end(partition) for partition in range(log.partitions))))
