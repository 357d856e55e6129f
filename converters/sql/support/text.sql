-- A start before 1 shortens the result, and a negative length fails.
CREATE OR REPLACE FUNCTION lz.substring(text STRING, start INT64, size INT64) RETURNS STRING AS (
  IF(
    size < 0 AND text IS NOT NULL,
    ERROR('Teradata error 2663: SUBSTR: string subscript out of bounds'),
    SUBSTR(text, GREATEST(start, 1), GREATEST(size + LEAST(start - 1, 0), 0))
  )
);

CREATE OR REPLACE FUNCTION lz.try_fit_text(text STRING, size INT64) RETURNS STRING AS (
  IF(LENGTH(RTRIM(text, ' ')) > size, NULL, LEFT(text, size))
);

-- In ANSI mode only blanks may be cut off.
CREATE OR REPLACE FUNCTION lz.fit_text(text STRING, size INT64) RETURNS STRING AS (
  IF(
    LENGTH(RTRIM(text, ' ')) > size,
    ERROR('Teradata error 3996: Right truncation of string data'),
    LEFT(text, size)
  )
);

CREATE OR REPLACE FUNCTION lz.try_to_json(text STRING) RETURNS STRING AS (
  IF(SAFE.PARSE_JSON(text, wide_number_mode => 'round') IS NULL, NULL, text)
);

-- JSON is stored as it is written, if it is well formed.
CREATE OR REPLACE FUNCTION lz.to_json(text STRING) RETURNS STRING AS (
  IF(
    text IS NOT NULL AND lz.try_to_json(text) IS NULL,
    ERROR('Teradata error 7548: Syntax error in JSON string'),
    text
  )
);

-- Upper case, letter for letter. BigQuery's UPPER makes two letters of a sharp s or a ligature,
-- and Greek of a micro sign, so these hide from it as non-characters.
CREATE OR REPLACE FUNCTION lz.upper(text STRING) RETURNS STRING AS (
  IF(
    BYTE_LENGTH(text) = LENGTH(text),
    UPPER(text),
    TRANSLATE(
      UPPER(TRANSLATE(
        text,
        '\u00df\u00b5\u0149\u01f0\u0390\u03b0\u0587\u1e96\u1e97\u1e98\u1e99\u1e9a\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06\ufb13\ufb14\ufb15\ufb16\ufb17',
        '\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6\ufdd7\ufdd8\ufdd9\ufdda\ufddb\ufddc\ufddd\ufdde\ufddf\ufde0\ufde1\ufde2\ufde3\ufde4\ufde5\ufde6\ufde7'
      )),
      '\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5\ufdd6\ufdd7\ufdd8\ufdd9\ufdda\ufddb\ufddc\ufddd\ufdde\ufddf\ufde0\ufde1\ufde2\ufde3\ufde4\ufde5\ufde6\ufde7',
      '\u00df\u00b5\u0149\u01f0\u0390\u03b0\u0587\u1e96\u1e97\u1e98\u1e99\u1e9a\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06\ufb13\ufb14\ufb15\ufb16\ufb17'
    )
  )
);

-- Text that sorts without regard to case, and still holds its spelling.
CREATE OR REPLACE FUNCTION lz.case_blind(text STRING) RETURNS STRING AS (
  lz.upper(RTRIM(text, ' ')) || '\x01' || text || LPAD(CAST(LENGTH(text) AS STRING), 9, '0')
);

-- The text that went into lz's case_blind.
CREATE OR REPLACE FUNCTION lz.spelling(keyed STRING) RETURNS STRING AS (
  RIGHT(LEFT(keyed, LENGTH(keyed) - 9), CAST(RIGHT(keyed, 9) AS INT64))
);

-- Each delimiter character splits, and empty tokens do not count.
CREATE OR REPLACE FUNCTION lz.tokens(text STRING, delimiters STRING) RETURNS ARRAY<STRING> AS (
  REGEXP_EXTRACT_ALL(
    text,
    IF(delimiters = '', '(?s).+', '[^' || REGEXP_REPLACE(delimiters, r'([-\[\]\\^])', r'\\\1') || ']+')
  )
);

CREATE OR REPLACE FUNCTION lz.strtok(text STRING, delimiters STRING, number INT64) RETURNS STRING AS (
  lz.tokens(text, delimiters)[SAFE_ORDINAL(number)]
);

-- The first mapping of a character counts, and one with no counterpart is removed.
CREATE OR REPLACE FUNCTION lz.translate(text STRING, sources STRING, targets STRING) RETURNS STRING AS (
  IF(text = '', '', (
    SELECT STRING_AGG(
      IF(STRPOS(sources, letter) = 0, letter, SUBSTR(targets, STRPOS(sources, letter), 1)),
      '' ORDER BY place
    )
    FROM UNNEST(SPLIT(text, '')) AS letter WITH OFFSET AS place
  ))
);

CREATE OR REPLACE FUNCTION lz.replace_between(
  text STRING, start INT64, stop INT64, pattern STRING, replacement STRING
) RETURNS STRING AS (
  IF(
    start = 0,
    text,
    LEFT(text, start - 1)
      || REGEXP_REPLACE(SUBSTR(text, start, stop - start), pattern, replacement)
      || SUBSTR(text, stop)
  )
);

-- Replace one match from a position on, or with occurrence 0 all. `finder` is the pattern
-- without its groups.
CREATE OR REPLACE FUNCTION lz.regexp_replace(
  text STRING, pattern STRING, finder STRING, replacement STRING, start INT64, occurrence INT64
) RETURNS STRING AS (
  IF(
    occurrence = 0,
    LEFT(text, start - 1) || REGEXP_REPLACE(SUBSTR(text, start), pattern, replacement),
    lz.replace_between(
      text,
      REGEXP_INSTR(text, finder, start, GREATEST(occurrence, 1), 0),
      REGEXP_INSTR(text, finder, start, GREATEST(occurrence, 1), 1),
      '^(?:' || pattern || ')$',
      replacement
    )
  )
);

-- Teradata's LATIN is ISO 8859-1 and the letters that 8859-15 adds.
CREATE OR REPLACE FUNCTION lz.to_latin(text STRING) RETURNS STRING AS (
  REGEXP_REPLACE(text, r'[^\x00-\xff€ŠšŽžŒœŸ]', '\x1a')
);

-- Text in the bytes of ISO 8859-1. Any other character fails.
CREATE OR REPLACE FUNCTION lz.latin_bytes(text STRING) RETURNS BYTES AS (
  CODE_POINTS_TO_BYTES(TO_CODE_POINTS(text))
);

CREATE OR REPLACE FUNCTION lz.first_outside_latin(text STRING) RETURNS INT64 AS (
  STRPOS(lz.to_latin(text), '\x1a')
);
