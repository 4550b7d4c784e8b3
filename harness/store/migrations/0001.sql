-- Times are Unix milliseconds. Lists and reports are JSON.

CREATE TABLE thaw_traces (
	id        {{serial}},
	created   BIGINT NOT NULL,
	sources   TEXT NOT NULL,
	notes     TEXT NOT NULL,
	functions INTEGER NOT NULL,
	records   INTEGER NOT NULL
);

CREATE TABLE thaw_functions (
	trace_id     INTEGER NOT NULL REFERENCES thaw_traces ON DELETE CASCADE,
	number       INTEGER NOT NULL,
	name         TEXT NOT NULL,
	milli_cpu    BIGINT NOT NULL,
	memory_bytes BIGINT NOT NULL,
	cold_starts  BIGINT NOT NULL,
	PRIMARY KEY (trace_id, number)
);

-- It has no foreign key, which PostgreSQL would check with a query for each row.
CREATE TABLE thaw_invocations (
	trace_id        INTEGER NOT NULL,
	number          INTEGER NOT NULL,
	function_number INTEGER NOT NULL,
	failed          BOOLEAN NOT NULL,
	latency_seconds DOUBLE PRECISION NOT NULL,
	cpu             DOUBLE PRECISION NOT NULL,
	memory          DOUBLE PRECISION NOT NULL,
	PRIMARY KEY (trace_id, number)
) {{clustered}};

CREATE TABLE thaw_trainings (
	id              {{serial}},
	spec            TEXT NOT NULL,
	-- Neither database has an unsigned integer of 64 bits.
	seed            TEXT NOT NULL,
	slo_nanoseconds BIGINT NOT NULL,
	iterations      INTEGER NOT NULL,
	state           TEXT NOT NULL,
	error           TEXT NOT NULL DEFAULT '',
	created         BIGINT NOT NULL,
	started         BIGINT,
	ended           BIGINT,
	model           BYTEA,
	report          TEXT
);
CREATE INDEX thaw_trainings_by_state ON thaw_trainings (state, ended);

CREATE TABLE thaw_inputs (
	training_id INTEGER NOT NULL REFERENCES thaw_trainings ON DELETE CASCADE,
	number      INTEGER NOT NULL,
	trace_id    INTEGER NOT NULL REFERENCES thaw_traces,
	evaluated   BOOLEAN NOT NULL,
	PRIMARY KEY (training_id, number)
);
CREATE INDEX thaw_inputs_by_trace ON thaw_inputs (trace_id);

CREATE TABLE thaw_iterations (
	training_id INTEGER NOT NULL REFERENCES thaw_trainings ON DELETE CASCADE,
	number      INTEGER NOT NULL,
	measures    TEXT NOT NULL,
	PRIMARY KEY (training_id, number)
);
