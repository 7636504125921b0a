-- A shard's tables. Rows are only appended, since DuckDB is far slower at upserts, and the views give the current state.
-- Text is stored uncompressed: compressing it made writing 15 times slower, and fetching a few rows 3 times.

-- The shard's records of the ledger. A long one goes on in further parts, so that no row is large.
CREATE TABLE records (
    log_offset BIGINT NOT NULL,
    part INTEGER NOT NULL,
    subject VARCHAR NOT NULL,
    command_id VARCHAR NOT NULL USING COMPRESSION uncompressed,
    command_hash UBIGINT NOT NULL,
    actor VARCHAR NOT NULL,
    at_micros BIGINT NOT NULL,
    epoch INTEGER NOT NULL,
    version BIGINT,
    outcome VARCHAR NOT NULL,
    types VARCHAR NOT NULL,  -- the names of its events, with spaces between
    item_id VARCHAR USING COMPRESSION uncompressed,
    key_id VARCHAR USING COMPRESSION uncompressed,
    link BLOB NOT NULL USING COMPRESSION uncompressed,
    checksum BIGINT NOT NULL,
    size INTEGER NOT NULL,
    events VARCHAR NOT NULL USING COMPRESSION uncompressed,
    mentions VARCHAR NOT NULL USING COMPRESSION uncompressed,  -- the ids that its events concern
    -- The rest comes from the sealed payload, and a purge leaves it out.
    payload_type VARCHAR,
    payload_checksum BIGINT,
    content VARCHAR USING COMPRESSION uncompressed,
    fields VARCHAR USING COMPRESSION uncompressed,  -- the payload's other fields, as JSON
    passages BLOB USING COMPRESSION uncompressed,  -- these three are the search index's analysis of the text
    terms BLOB USING COMPRESSION uncompressed,
    labels BLOB USING COMPRESSION uncompressed
);

-- How each item stood after each record that changed it. An identity's own state is a row of the kind 'identity'.
CREATE TABLE versions (
    log_offset BIGINT NOT NULL,
    subject VARCHAR NOT NULL,
    epoch INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    id VARCHAR NOT NULL USING COMPRESSION uncompressed,
    id_hash UBIGINT NOT NULL,
    arrival BIGINT NOT NULL,  -- the record that began it
    payload_offset BIGINT NOT NULL,  -- the record that holds its text, or -1
    size INTEGER NOT NULL,
    standing VARCHAR USING COMPRESSION uncompressed,  -- JSON without its default values, or NULL once the item is gone
    lookup BLOB NOT NULL USING COMPRESSION uncompressed,
    searchable BOOLEAN NOT NULL,
    type VARCHAR,
    domain VARCHAR,
    session_id VARCHAR,
    role VARCHAR,
    speaker VARCHAR,
    occurred_at DOUBLE,  -- times are in seconds since 1970
    valid_from DOUBLE,
    valid_until DOUBLE,
    weight DOUBLE,
    cites VARCHAR USING COMPRESSION uncompressed,
    fresh_score DOUBLE,  -- a memory's score before disuse wears it down
    expires_at DOUBLE,
    checksum BIGINT NOT NULL
);

-- Background work that records call for. `name` is the id of a payload's key, or of an erasure.
CREATE TABLE jobs (
    task VARCHAR NOT NULL,
    log_offset BIGINT NOT NULL,
    subject VARCHAR NOT NULL,
    item_id VARCHAR USING COMPRESSION uncompressed,
    name VARCHAR NOT NULL USING COMPRESSION uncompressed,
    size INTEGER NOT NULL
);

-- A row for each passage of a text, until there are enough to move to the shard's LanceDB table.
CREATE TABLE recent_vectors (
    subject VARCHAR NOT NULL,
    log_offset BIGINT NOT NULL,
    passage INTEGER NOT NULL,
    passages INTEGER NOT NULL,
    checksum BIGINT NOT NULL,
    vector BLOB NOT NULL USING COMPRESSION uncompressed  -- 32-bit floats
);

CREATE VIEW epochs AS SELECT subject, max(epoch) AS epoch FROM versions WHERE kind = 'identity' GROUP BY subject;

CREATE VIEW current_items AS
SELECT v.*
FROM versions v
SEMI JOIN (SELECT subject, kind, id_hash, max(log_offset) AS log_offset FROM versions GROUP BY ALL) newest
    USING (subject, kind, id_hash, log_offset)
SEMI JOIN epochs USING (subject, epoch)
WHERE standing IS NOT NULL;

-- Each record in one row.
CREATE VIEW whole_records AS
SELECT r.* REPLACE (
    r.events || coalesce(rest.events, '') AS events,
    r.content || coalesce(rest.content, '') AS content,
    r.fields || coalesce(rest.fields, '') AS fields
)
FROM records r LEFT JOIN (
    SELECT subject, log_offset, string_agg(events, '' ORDER BY part) AS events,
           string_agg(content, '' ORDER BY part) AS content, string_agg(fields, '' ORDER BY part) AS fields
    FROM records WHERE part > 0 GROUP BY ALL
) rest USING (subject, log_offset)
WHERE r.part = 0;

CREATE VIEW items AS
SELECT v.*, r.content, r.fields
FROM current_items v JOIN whole_records r ON r.subject = v.subject AND r.log_offset = v.payload_offset;

-- The state tables. Events hold ids, times and rule names, and never a user's words.
CREATE VIEW events AS
SELECT subject, log_offset, number, epoch, make_timestamptz(at_micros) AS "at", actor, command_id,
       event ->> 'type' AS type, event ->> 'item_id' AS item_id, json_merge_patch(event, '{"type": null}') AS details
FROM (
    SELECT *, unnest(list) AS event, generate_subscripts(list, 1) AS number
    FROM (SELECT *, events::JSON::JSON[] AS list FROM whole_records WHERE outcome = 'applied')
);

CREATE VIEW recalls AS
SELECT subject, log_offset, event ->> 'recall_id' AS id, make_timestamptz(at_micros) AS "at", actor,
       (event -> 'item_ids')::VARCHAR[] AS item_ids, (event ->> 'tokens')::INTEGER AS tokens
FROM (
    SELECT *, unnest(events::JSON::JSON[]) AS event FROM whole_records SEMI JOIN epochs USING (subject, epoch)
    WHERE outcome = 'applied' AND types = 'RecallServed'
);

CREATE VIEW memories AS
WITH active AS (
    SELECT subject, coalesce(json_keys(standing, '$.activity.traffic'), [])::DATE[] AS days
    FROM current_items WHERE kind = 'identity'
), parsed AS (
    SELECT * REPLACE (to_timestamp(expires_at) AS expires_at),
           CASE WHEN (standing ->> 'forgotten') IS NOT NULL THEN coalesce(standing ->> '$.forgotten.cause', 'asked') END
               AS forgotten,
           (standing ->> '$.succession[1]')::TIMESTAMPTZ AS superseded_at,
           coalesce((standing ->> 'pinned')::BOOLEAN, false) AS pinned,
           (greatest((standing ->> 'used_at')::TIMESTAMPTZ, to_timestamp(occurred_at)) AT TIME ZONE 'UTC')::DATE AS used_on
    FROM items JOIN active USING (subject) WHERE kind = 'memory'
)
SELECT subject, id, content,
       CASE WHEN forgotten != 'expired' THEN 'forgotten'
            WHEN forgotten = 'expired' OR expires_at <= now() THEN 'expired'
            WHEN superseded_at <= now() THEN 'superseded'
            WHEN (standing ->> 'closed_at') IS NOT NULL THEN 'closed'
            ELSE 'current' END AS state,
       type, domain, fields ->> 'key' AS key, fields -> 'attributes' AS attributes,
       to_timestamp(occurred_at) AS occurred_at,
       least(expires_at, superseded_at, (standing ->> 'closed_at')::TIMESTAMPTZ) AS valid_until,
       expires_at, standing ->> '$.succession[0]' AS superseded_by,
       (standing ->> 'created_at')::TIMESTAMPTZ AS created_at, (standing ->> 'updated_at')::TIMESTAMPTZ AS updated_at,
       coalesce((standing ->> 'version')::INTEGER, 1) AS version, pinned,
       round(fresh_score * pow(0.5, CASE WHEN pinned OR type IN ('instruction', 'task') THEN 0
                                    ELSE len([day FOR day IN days IF day > used_on]) / 30 END), 4) AS score,
       coalesce((standing ->> 'recalls')::INTEGER, 0) AS recalls,
       fields ->> 'author' AS author, fields ->> 'origin' AS origin,
       session_id, (fields -> 'turn_ids')::VARCHAR[] AS turn_ids,
       coalesce((standing -> 'cites')::VARCHAR[], []) AS message_ids, arrival
FROM parsed;

CREATE VIEW messages AS
SELECT subject, id, content, CASE WHEN (standing ->> 'forgotten') IS NULL THEN 'current' ELSE 'forgotten' END AS state,
       domain, standing ->> 'session_id' AS session_id, fields ->> 'turn_id' AS turn_id,
       fields ->> 'role' AS role, fields ->> 'name' AS name, (standing ->> 'said_at')::TIMESTAMPTZ AS said_at,
       (standing ->> 'created_at')::TIMESTAMPTZ AS created_at, fields ->> 'author' AS author, arrival
FROM items WHERE kind = 'message';

CREATE VIEW sessions AS
SELECT subject, domain, standing ->> 'session_id' AS session_id, count(*) AS messages,
       min((standing ->> 'said_at')::TIMESTAMPTZ) AS first_at, max((standing ->> 'said_at')::TIMESTAMPTZ) AS last_at
FROM current_items WHERE kind = 'message' AND (standing ->> 'forgotten') IS NULL GROUP BY ALL;

CREATE VIEW documents AS
SELECT subject, id, content,
       CASE WHEN (standing ->> 'deleted')::BOOLEAN THEN 'deleted'
            WHEN to_timestamp(expires_at) <= now() THEN 'expired'
            ELSE 'current' END AS state,
       domain, fields ->> 'collection' AS collection, fields ->> 'name' AS name,
       fields -> 'attributes' AS attributes, to_timestamp(expires_at) AS expires_at,
       (standing ->> 'created_at')::TIMESTAMPTZ AS created_at, (standing ->> 'updated_at')::TIMESTAMPTZ AS updated_at,
       coalesce((standing ->> 'version')::INTEGER, 1) AS version, fields ->> 'author' AS author, arrival
FROM items WHERE kind = 'document';
