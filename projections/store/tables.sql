-- One row for each record of the ledger, in the order folded. Rows are only ever appended, or blanked by an erasure.
CREATE TABLE IF NOT EXISTS facts (
    seq BIGINT NOT NULL,
    partition_id INTEGER NOT NULL,
    log_offset BIGINT NOT NULL,
    subject VARCHAR NOT NULL,
    command_id VARCHAR NOT NULL,
    actor VARCHAR NOT NULL,
    at_micros BIGINT NOT NULL,
    epoch INTEGER NOT NULL,
    version BIGINT,
    outcome VARCHAR NOT NULL,
    types VARCHAR NOT NULL,     -- the names of its events, with spaces between
    mentions VARCHAR NOT NULL,  -- the ids that they concern, likewise
    events VARCHAR NOT NULL,
    item_id VARCHAR,
    key_id VARCHAR,
    link BLOB NOT NULL,
    checksum BIGINT NOT NULL,
    payload_type VARCHAR,
    payload VARCHAR,
    payload_checksum BIGINT NOT NULL,
    command_hash UBIGINT NOT NULL  -- makes the search for a repeated command a scan of numbers
);

CREATE TABLE IF NOT EXISTS heads (subject VARCHAR PRIMARY KEY, epoch INTEGER NOT NULL, version BIGINT NOT NULL);

CREATE TABLE IF NOT EXISTS cursors (partition_id INTEGER PRIMARY KEY, next_offset BIGINT NOT NULL, link BLOB NOT NULL);

-- Work that facts call for: 'embed' and 'extract' name a payload's key, 'erase' an erasure.
CREATE TABLE IF NOT EXISTS outbox (
    task VARCHAR NOT NULL, seq BIGINT NOT NULL, subject VARCHAR NOT NULL, item_id VARCHAR, name VARCHAR NOT NULL
);

-- Erasures whose text these files once held. DuckDB keeps deleted text on disk, so only new files clear this.
CREATE TABLE IF NOT EXISTS unpurged (erasure_id VARCHAR NOT NULL);

-- For people who open the file: every version of each item, one to a row.
CREATE VIEW IF NOT EXISTS memories AS
SELECT subject, item_id AS id, make_timestamp(at_micros) AS written_at, payload ->> 'domain' AS domain,
       payload ->> 'type' AS type, payload ->> 'key' AS key, payload ->> 'content' AS content
FROM facts WHERE payload IS NOT NULL AND (contains(types, 'MemoryStored') OR contains(types, 'MemoryUpdated'));

CREATE VIEW IF NOT EXISTS messages AS
SELECT subject, item_id AS id, make_timestamp(at_micros) AS written_at, payload ->> 'domain' AS domain,
       payload ->> 'session_id' AS session_id, payload ->> 'role' AS role, payload ->> 'content' AS content
FROM facts WHERE payload IS NOT NULL AND contains(types, 'MessageStored');

CREATE VIEW IF NOT EXISTS documents AS
SELECT subject, item_id AS id, make_timestamp(at_micros) AS written_at, payload ->> 'domain' AS domain,
       payload ->> 'collection' AS collection, payload ->> 'name' AS name, payload ->> 'content' AS content
FROM facts WHERE payload IS NOT NULL AND contains(types, 'DocumentWritten');
