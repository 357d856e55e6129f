-- A ledger of format 1, as lz wrote it for one validation.

CREATE TABLE IF NOT EXISTS balance_control.run_control (
  run_id STRING NOT NULL OPTIONS (description = 'Identifies the run.'),
  command STRING NOT NULL OPTIONS (description = 'The lz command.'),
  business_date DATE OPTIONS (description = 'The day that the work belongs to.'),
  started_at TIMESTAMP NOT NULL OPTIONS (description = 'When the run started.'),
  write_id STRING NOT NULL OPTIONS (description = 'Shared by the rows that were written together.'),
  recorded_at TIMESTAMP NOT NULL OPTIONS (description = 'When the row was written.')
)
OPTIONS (description = 'A row for each run that started. Append-only; the view runs removes repeats.', labels = [('lz_ledger_format', '1')]);

CREATE TABLE IF NOT EXISTS balance_control.process_history (
  process_id STRING NOT NULL OPTIONS (description = 'Identifies the attempt.'),
  run_id STRING NOT NULL OPTIONS (description = 'The run that recorded it.'),
  kind STRING NOT NULL OPTIONS (description = 'Such as landing, job, load, export or comparison.'),
  name STRING NOT NULL OPTIONS (description = 'The feed, job or table.'),
  status STRING NOT NULL OPTIONS (description = 'Such as balanced, out_of_balance, failed or different.'),
  started_at TIMESTAMP NOT NULL OPTIONS (description = 'When the attempt started.'),
  ended_at TIMESTAMP NOT NULL OPTIONS (description = 'When the attempt ended.'),
  business_date DATE OPTIONS (description = 'The day that the work belongs to.'),
  snapshot STRING OPTIONS (description = 'The snapshot that it wrote or read.'),
  supersedes ARRAY<STRING> OPTIONS (description = 'The snapshots that a landing or purge hides.'),
  exit_code INT64 OPTIONS (description = 'The exit code of a job.'),
  message STRING OPTIONS (description = 'What went wrong, or a short summary.'),
  revision STRING OPTIONS (description = 'A digest of what a job ran, or of a validation\'s settings.'),
  write_id STRING NOT NULL OPTIONS (description = 'Shared by the rows that were written together.'),
  recorded_at TIMESTAMP NOT NULL OPTIONS (description = 'When the row was written.')
)
OPTIONS (description = 'What became of each attempt. Append-only; the view processes removes repeats.', labels = [('lz_ledger_format', '1')]);

CREATE TABLE IF NOT EXISTS balance_control.control_totals (
  process_id STRING NOT NULL OPTIONS (description = 'The attempt that was measured.'),
  position INT64 NOT NULL OPTIONS (description = 'Orders the totals of one attempt.'),
  measure STRING NOT NULL OPTIONS (description = 'What was counted or added.'),
  column_name STRING OPTIONS (description = 'The column, for a total of one column.'),
  value STRING NOT NULL OPTIONS (description = 'The exact figure, in plain digits.'),
  measured_by STRING NOT NULL OPTIONS (description = 'Who measured the figure.'),
  expected STRING OPTIONS (description = 'The figure that another party gave.'),
  expected_by STRING OPTIONS (description = 'That other party.'),
  state STRING NOT NULL OPTIONS (description = 'recorded, balanced or out_of_balance.'),
  write_id STRING NOT NULL OPTIONS (description = 'Shared by the rows that were written together.'),
  recorded_at TIMESTAMP NOT NULL OPTIONS (description = 'When the row was written.')
)
OPTIONS (description = 'Counts, sums and checksums. Append-only; the view totals removes repeats.', labels = [('lz_ledger_format', '1')]);

CREATE VIEW IF NOT EXISTS balance_control.runs AS
SELECT * FROM balance_control.run_control
QUALIFY ROW_NUMBER() OVER (PARTITION BY run_id ORDER BY recorded_at, write_id) = 1;

CREATE VIEW IF NOT EXISTS balance_control.processes AS
SELECT * FROM balance_control.process_history
QUALIFY ROW_NUMBER() OVER (PARTITION BY process_id ORDER BY recorded_at, write_id) = 1;

CREATE VIEW IF NOT EXISTS balance_control.totals AS
SELECT p.run_id, p.kind, p.name, p.business_date, t.*
FROM balance_control.control_totals AS t
JOIN balance_control.processes AS p ON p.process_id = t.process_id AND p.write_id = t.write_id
QUALIFY ROW_NUMBER() OVER (PARTITION BY t.process_id, t.position ORDER BY t.recorded_at) = 1;

CREATE VIEW IF NOT EXISTS balance_control.current_snapshots AS
SELECT DISTINCT name AS feed, business_date, snapshot
FROM balance_control.processes
WHERE kind = 'landing' AND status = 'balanced' AND snapshot NOT IN (
  SELECT hidden
  FROM balance_control.processes AS later, UNNEST(later.supersedes) AS hidden
  WHERE later.kind = 'retention' OR (later.kind = 'landing' AND later.status = 'balanced')
);

INSERT INTO balance_control.run_control VALUES ('88e1cd0074494c488241754c76382506', 'validate', DATE '2025-01-31', TIMESTAMP '2027-01-02 12:04:13.286433+00:00', '4c7cf0f3135b43c9b353819c0816d217', TIMESTAMP '2027-01-02 12:04:14.078558+00:00');
INSERT INTO balance_control.process_history VALUES ('04e286184d184ea387cf9813978cd4c4', '88e1cd0074494c488241754c76382506', 'comparison', 's.t', 'equal', TIMESTAMP '2027-01-02 12:04:14.179584+00:00', TIMESTAMP '2027-01-02 12:04:15.088739+00:00', DATE '2025-01-31', NULL, ARRAY<STRING>[], NULL, '1 row equal', 'd5105a605d075bd15344b0728a8b63498c5f1c73b1d37b11e0d684c553ec3bbd', 'c7219b3d621c44be84dd34cacaef15e5', TIMESTAMP '2027-01-02 12:04:15.103243+00:00');
INSERT INTO balance_control.control_totals VALUES ('04e286184d184ea387cf9813978cd4c4', 1, 'rows', NULL, '1', 's.t', '1', 'td_2025-01-31.csv', 'balanced', 'c7219b3d621c44be84dd34cacaef15e5', TIMESTAMP '2027-01-02 12:04:15.103243+00:00');
INSERT INTO balance_control.control_totals VALUES ('04e286184d184ea387cf9813978cd4c4', 2, 'rows_different', NULL, '0', 'comparison', NULL, NULL, 'recorded', 'c7219b3d621c44be84dd34cacaef15e5', TIMESTAMP '2027-01-02 12:04:15.103243+00:00');
