-- Text as digits that BigQuery can cast. Blank is 0; currency signs, commas, a trailing sign and
-- dashes between digits are allowed.
CREATE OR REPLACE FUNCTION lz.number_digits(text STRING) RETURNS STRING AS (
  CASE
    WHEN REGEXP_CONTAINS(text, r'^ *-?[0-9]+(\.[0-9]+)? *$') THEN TRIM(text, ' ')
    WHEN TRIM(text, ' ') = '' THEN '0'
    WHEN REGEXP_CONTAINS(text, r'[0-9.] +[0-9.]') THEN NULL
    WHEN REGEXP_CONTAINS(text, r'^ *[-+]?[0-9]+([-/:][0-9]+)+ *$')
      THEN IF(STARTS_WITH(TRIM(text, ' '), '-'), '-', '') || REGEXP_REPLACE(text, r'[^0-9]', '')
    ELSE REGEXP_EXTRACT(
      REGEXP_REPLACE(REGEXP_REPLACE(text, r'[$,% ]', ''), r'^([^-+].*)([-+])$', r'\2\1'),
      r'^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?$'
    )
  END
);

CREATE OR REPLACE FUNCTION lz.try_to_number(text STRING) RETURNS BIGNUMERIC AS (
  SAFE_CAST(lz.number_digits(text) AS BIGNUMERIC)
);

-- Text as a number, as Teradata's casts read it.
CREATE OR REPLACE FUNCTION lz.to_number(text STRING) RETURNS BIGNUMERIC AS (
  IF(
    text IS NOT NULL AND lz.try_to_number(text) IS NULL,
    ERROR('Teradata error 2620: The format or data contains a bad character'),
    lz.try_to_number(text)
  )
);

-- Teradata has no infinity.
CREATE OR REPLACE FUNCTION lz.try_to_float(text STRING) RETURNS FLOAT64 AS (
  NULLIF(
    NULLIF(SAFE_CAST(lz.number_digits(text) AS FLOAT64), CAST('inf' AS FLOAT64)),
    CAST('-inf' AS FLOAT64)
  )
);

-- Text as Teradata reads it in arithmetic, or beside a number.
CREATE OR REPLACE FUNCTION lz.to_float(text STRING) RETURNS FLOAT64 AS (
  IF(
    text IS NOT NULL AND lz.try_to_float(text) IS NULL,
    ERROR('Teradata error 2620: The format or data contains a bad character'),
    lz.try_to_float(text)
  )
);

-- TO_NUMBER without a pattern: NULL unless the text is a plain number.
CREATE OR REPLACE FUNCTION lz.plain_number(text STRING) RETURNS BIGNUMERIC AS (
  SAFE_CAST(
    REGEXP_EXTRACT(text, r'^ *([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?) *$')
    AS BIGNUMERIC
  )
);

CREATE OR REPLACE FUNCTION lz.fit_byteint(x INT64) RETURNS INT64 AS (
  IF(x NOT BETWEEN -128 AND 127, ERROR('Teradata error 2616: Numeric overflow in a BYTEINT'), x)
);

CREATE OR REPLACE FUNCTION lz.fit_smallint(x INT64) RETURNS INT64 AS (
  IF(x NOT BETWEEN -32768 AND 32767, ERROR('Teradata error 2616: Numeric overflow in a SMALLINT'), x)
);

CREATE OR REPLACE FUNCTION lz.fit_integer(x INT64) RETURNS INT64 AS (
  IF(
    x NOT BETWEEN -2147483648 AND 2147483647,
    ERROR('Teradata error 2616: Numeric overflow in an INTEGER'),
    x
  )
);

CREATE OR REPLACE FUNCTION lz.fit_numeric(x NUMERIC, largest NUMERIC) RETURNS NUMERIC AS (
  IF(ABS(x) > largest, ERROR('Teradata error 2616: Numeric overflow in a DECIMAL'), x)
);

CREATE OR REPLACE FUNCTION lz.fit_bignumeric(x BIGNUMERIC, largest BIGNUMERIC) RETURNS BIGNUMERIC AS (
  IF(ABS(x) > largest, ERROR('Teradata error 2616: Numeric overflow in a DECIMAL'), x)
);

-- Decimal division: one rounding, to the result's scale, with ties going to the even digit.
CREATE OR REPLACE FUNCTION lz.divide(a NUMERIC, b NUMERIC, scale INT64) RETURNS NUMERIC AS (
  CAST(ROUND(CAST(a AS BIGNUMERIC) / b, scale, 'ROUND_HALF_EVEN') AS NUMERIC)
);

-- The same for a site with RoundHalfwayMagUp.
CREATE OR REPLACE FUNCTION lz.divide_half_up(a NUMERIC, b NUMERIC, scale INT64) RETURNS NUMERIC AS (
  CAST(ROUND(CAST(a AS BIGNUMERIC) / b, scale) AS NUMERIC)
);

CREATE OR REPLACE FUNCTION lz.float_mod(a FLOAT64, b FLOAT64) RETURNS FLOAT64 AS (
  a - TRUNC(a / b) * b
);

CREATE OR REPLACE FUNCTION lz.try_float_mod(a FLOAT64, b FLOAT64) RETURNS FLOAT64 AS (
  a - TRUNC(SAFE_DIVIDE(a, b)) * b
);

CREATE OR REPLACE FUNCTION lz.width_bucket(x FLOAT64, low FLOAT64, high FLOAT64, buckets INT64)
RETURNS INT64 AS (
  CAST(GREATEST(0, LEAST(buckets + 1, FLOOR((x - low) * buckets / (high - low)) + 1)) AS INT64)
);
