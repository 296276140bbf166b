BEGIN TRANSACTION;
CREATE TABLE appearances (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    file INTEGER NOT NULL,
    first TEXT NOT NULL,             -- sightings, as JSON: [frame, offset, time, box, score]
    last TEXT NOT NULL,
    best TEXT NOT NULL,
    zones TEXT NOT NULL,             -- JSON strings, with a line break before and after each
    moved INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    snapshot_bytes INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    start_time REAL NOT NULL,        -- far in the past where it is unknown
    end_time REAL,
    start_offset REAL NOT NULL,
    end_offset REAL NOT NULL,
    score REAL NOT NULL,
    stored REAL NOT NULL             -- when the row was last written
);
INSERT INTO "appearances" VALUES(1,'old','door',0,'[25,1.0,1798884000.12,[10.0,20.0,40.0,52.0],0.9]','[25,1.0,1798884000.12,[10.0,20.0,40.0,52.0],0.9]','[25,1.0,1798884000.12,[10.0,20.0,40.0,52.0],0.9]','
"porch"
',1,1,11,1,1798884000.12,1798884000.12,1.0,1.0,0.9,1.79891162483159899711e+09);
CREATE TABLE cursors (output TEXT PRIMARY KEY, sequence INTEGER NOT NULL);
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    appearance INTEGER NOT NULL REFERENCES appearances ON DELETE CASCADE,
    file INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1,0,'{"schema":1,"type":"start","id":"old","source":"door","time":"2027-01-02T10:00:00.120Z","offset":1.0,"box":[10.0,20.0,40.0,52.0],"score":0.9,"zones":["porch"],"moved":true,"late":false,"snapshot":"snapshots/cb/cba06b5736faf67e54b07b56.jpg"}');
INSERT INTO "events" VALUES(2,1,0,'{"schema":1,"type":"end","id":"old","source":"door","time":"2027-01-02T10:00:00.120Z","offset":1.0,"box":[10.0,20.0,40.0,52.0],"score":0.9,"zones":["porch"],"moved":true,"late":false,"snapshot":"snapshots/cb/cba06b5736faf67e54b07b56.jpg"}');
CREATE TABLE forgotten (number INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE);
CREATE TABLE refusals (
    sequence INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    output TEXT NOT NULL,
    PRIMARY KEY (sequence, output)
);
CREATE TABLE totals (snapshot_blocks INTEGER NOT NULL);
INSERT INTO "totals" VALUES(1);
CREATE TABLE unprinted (
    sequence INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    source TEXT NOT NULL
);
INSERT INTO "unprinted" VALUES(1,'door');
INSERT INTO "unprinted" VALUES(2,'door');
CREATE INDEX by_time ON appearances
    (start_time, source, start_offset, id, end_time, end_offset, score, zones);
CREATE INDEX by_source ON appearances
    (source, start_time, start_offset, id, end_time, end_offset, score, zones);
CREATE INDEX by_zones ON appearances (zones);
CREATE INDEX by_age ON appearances (stored) WHERE ended;
CREATE INDEX still_open ON appearances (stored) WHERE NOT ended;
CREATE INDEX by_appearance ON events (appearance);
CREATE TRIGGER count_added AFTER INSERT ON appearances WHEN new.snapshot_bytes BEGIN
    UPDATE totals SET snapshot_blocks = snapshot_blocks + (new.snapshot_bytes + 4095) / 4096;
END;
CREATE TRIGGER count_removed AFTER DELETE ON appearances WHEN old.snapshot_bytes BEGIN
    UPDATE totals SET snapshot_blocks = snapshot_blocks - (old.snapshot_bytes + 4095) / 4096;
END;
CREATE TRIGGER count_changed AFTER UPDATE ON appearances
WHEN new.snapshot_bytes != old.snapshot_bytes BEGIN
    UPDATE totals SET snapshot_blocks = snapshot_blocks
        + (new.snapshot_bytes + 4095) / 4096 - (old.snapshot_bytes + 4095) / 4096;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',2);
COMMIT;
PRAGMA user_version = 1;
