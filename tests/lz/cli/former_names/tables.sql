-- Converted by lz from tables.btq (sql).
-- lz:format 1
-- lz:support functions.sql

DECLARE lz_errorcode, lz_errorlevel INT64 DEFAULT 0;

-- tables.btq, line 1
BEGIN
  CREATE TABLE s.w_ (
    amt_ INT64 OPTIONS (description = 'Teradata (lz 1): INTEGER')
  )
  CLUSTER BY amt_
  OPTIONS (description = 'Teradata (lz 1): MULTISET, PRIMARY INDEX (amt_)');
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

-- tables.btq, line 2
BEGIN
  INSERT INTO s.w_ (amt_)
  VALUES (1);
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

-- tables.btq, line 3
BEGIN
  CREATE TABLE d_.t (
    n INT64 OPTIONS (description = 'Teradata (lz 1): INTEGER')
  )
  CLUSTER BY n
  OPTIONS (description = 'Teradata (lz 1): MULTISET, PRIMARY INDEX (n)');
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

-- tables.btq, line 4
BEGIN
  INSERT INTO d_.t (n)
  VALUES (2);
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

-- tables.btq, line 5
BEGIN
  CREATE VIEW s.v_ (
    amt_ OPTIONS (description = 'Teradata (lz 1): INTEGER')
  )
  OPTIONS (description = 'Teradata (lz 1): VIEW IN main AS (SELECT amt$ FROM s.w$)')
  AS
  SELECT amt_
  FROM s.w_;
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

-- tables.btq, line 6
BEGIN
  CREATE TABLE s.g (
    n INT64 OPTIONS (description = 'Teradata (lz 1): INTEGER')
  )
  OPTIONS (description = 'Teradata (lz 1): SET, GLOBAL TEMPORARY ON COMMIT PRESERVE ROWS, PRIMARY INDEX (n)');
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

-- tables.btq, line 7
BEGIN
  CREATE PROCEDURE s.m_(INOUT lz_macro_count INT64)
  OPTIONS (strict_mode = FALSE, description = 'Teradata (lz 1): MACRO ()')
  BEGIN
    CREATE TEMP TABLE IF NOT EXISTS s_g LIKE s.g;
    ASSERT NOT EXISTS (SELECT 1 FROM s_g WHERE n = 3)
      AS 'Teradata error 2802: Duplicate row error in s.g.';
    INSERT INTO s_g (n)
    VALUES (3);
    SET lz_macro_count = @@row_count;
  END;
EXCEPTION WHEN ERROR THEN
  CALL lz.failed(@@error.message, @@error.formatted_stack_trace, '', lz_errorcode, lz_errorlevel);
END;

SELECT lz_errorlevel AS lz_exit_code;
IF lz_errorlevel > 4 THEN
  RAISE USING MESSAGE = 'tables.btq ended with exit code ' || CAST(lz_errorlevel AS STRING);
END IF;
