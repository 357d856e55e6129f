{# Stop the load if a query gives rows. They have a column `example`. #}
{% macro stop_if_any(problem, examples) %}
SET lz_problem = (
  SELECT CONCAT(
    {{ literal(stopped ~ problem ~ " (") }}, CAST(COUNT(*) AS STRING), '), such as ',
    STRING_AGG(example, '; ' ORDER BY example LIMIT 5)
  )
  FROM (
    {{ examples | trim }}
  )
);
IF lz_problem IS NOT NULL THEN RAISE USING MESSAGE = lz_problem; END IF;
{% endmacro %}

{# A row of lz_totals. The load stops unless `value` equals `expected`. #}
{% macro total(measure, value, expected="NULL", column=none) %}
{% set position = next_position() %}
{% if position > 1 %}UNION ALL {% endif %}
SELECT {{ position }}, {{ literal(measure) }}, {{ literal(column) if column else "CAST(NULL AS STRING)" }},
  CAST({{ value }} AS BIGNUMERIC),
  CAST({{ expected }} AS BIGNUMERIC)
{%- endmacro %}

{% macro count(relation, condition=none) -%}
(SELECT COUNT(*) FROM {{ relation }}{% if condition %} WHERE {{ condition }}{% endif %})
{%- endmacro %}

{# The pattern's own columns and the data, for an INSERT from the row `s`. #}
{% macro inserted() -%}
{{ names(columns + traits.columns | map(attribute="field") | list) }}
{%- endmacro %}

{% macro values() -%}
{{ names(columns, "s") }}{% for own in traits.columns %},
  {{ own.value }}{% endfor %}
{%- endmacro %}

{% macro insert(relation, condition=none) -%}
INSERT INTO {{ target }} ({{ inserted() }})
SELECT
  {{ values() }}
FROM {{ relation }} AS s{% if condition %}

WHERE {{ condition }}{% endif %};
{%- endmacro %}

{% macro distinct_surrogates() -%}
{{ total("surrogate_keys", "(SELECT COUNT(DISTINCT " ~ entity ~ "_sk) FROM " ~ target ~ ")", count(target)) }}
{%- endmacro %}

{% macro unknown_member() -%}
-- Facts whose member is missing refer to this row, so that no join loses them.
INSERT INTO {{ target }} ({{ entity }}_sk)
SELECT -1 FROM UNNEST([1]) WHERE NOT EXISTS (SELECT 1 FROM {{ target }} WHERE {{ entity }}_sk = -1);
{%- endmacro %}
