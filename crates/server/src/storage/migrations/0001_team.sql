-- The same statements run on SQLite and PostgreSQL. Times are microseconds since 1970, and money
-- is billionths of a dollar. A migration is never edited once released: add another.

-- Every writer takes the next revision first, so revisions commit in order.
CREATE TABLE germane_revision (revision BIGINT NOT NULL);
INSERT INTO germane_revision VALUES (0);

-- Keys, teams and guardrails as JSON. A deleted one stays, so that every replica learns of it.
CREATE TABLE germane_records (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX germane_records_revision ON germane_records (revision);

-- What a key or a team has spent in one budget period.
CREATE TABLE germane_spend (
    account TEXT NOT NULL,
    resets BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    spend BIGINT NOT NULL,
    PRIMARY KEY (account, resets)
);
CREATE INDEX germane_spend_revision ON germane_spend (revision);

-- Each running server, with the number of the last batch of logs that it wrote.
CREATE TABLE germane_replicas (id TEXT PRIMARY KEY, seen BIGINT NOT NULL, batch BIGINT NOT NULL);

CREATE TABLE germane_logs (
    id TEXT PRIMARY KEY,
    started BIGINT NOT NULL,
    api_key TEXT NOT NULL,
    user_id TEXT,
    team_id TEXT,
    model TEXT NOT NULL,
    outcome TEXT NOT NULL,
    response_id TEXT,
    document TEXT NOT NULL,
    prompts TEXT
);
-- The later columns let a second filter be applied without reading the row.
CREATE INDEX germane_logs_started ON germane_logs (started);
CREATE INDEX germane_logs_key ON germane_logs (api_key, started, model, outcome);
CREATE INDEX germane_logs_user ON germane_logs (user_id, started) WHERE user_id IS NOT NULL;
CREATE INDEX germane_logs_team ON germane_logs (team_id, started, model, outcome)
    WHERE team_id IS NOT NULL;
CREATE INDEX germane_logs_model ON germane_logs (model, started, outcome);
CREATE INDEX germane_logs_outcome ON germane_logs (outcome, started);
CREATE INDEX germane_logs_response ON germane_logs (response_id) WHERE response_id IS NOT NULL;

-- Sums by hour and by day, so that no chart reads the logs.
CREATE TABLE germane_usage (
    span TEXT NOT NULL,
    dimension TEXT NOT NULL,
    start BIGINT NOT NULL,
    name TEXT NOT NULL,
    requests BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    compressed BIGINT NOT NULL,
    retrieved BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    client_tokens BIGINT NOT NULL,
    net_saved_tokens BIGINT NOT NULL,
    shadow_saved_tokens BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    spend_nanos BIGINT NOT NULL,
    saved_nanos BIGINT NOT NULL,
    timed BIGINT NOT NULL,
    added_micros BIGINT NOT NULL,
    PRIMARY KEY (span, dimension, start, name)
);

-- Encrypted values that expire: response chains, originals and admin sessions.
CREATE TABLE germane_held (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    expires BIGINT NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (owner, id)
);
CREATE INDEX germane_held_expires ON germane_held (expires);
