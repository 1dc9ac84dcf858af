-- +goose Up
-- What the ledger has committed and not yet moved into records and counters.
-- An INTEGER key is SQLite's own row id, so adding a page touches no index.
CREATE TABLE journal (
    id   INTEGER PRIMARY KEY,
    page BLOB NOT NULL
);
