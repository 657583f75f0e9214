CREATE VIEW model_params AS
SELECT m.name AS model, p.key, p.value #>> '{}' AS value,
       CASE WHEN json_typeof(p.value) = 'number'
            THEN CAST(p.value #>> '{}' AS DOUBLE PRECISION) END AS number
FROM models m, json_each(m.params) p;

CREATE VIEW model_metrics AS
SELECT m.name AS model, m.model_group, m.step, p.key AS metric,
       CAST(p.value AS DOUBLE PRECISION) AS value
FROM models m, json_each_text(m.metrics) p;

CREATE VIEW model_tags AS
SELECT m.name AS model, t.tag FROM models m, json_array_elements_text(m.tags) t(tag);
