CREATE VIEW model_params AS
SELECT m.name AS model, p.key,
       CASE WHEN p.type IN ('true', 'false') THEN p.type ELSE CAST(p.value AS TEXT) END AS value,
       CASE WHEN p.type IN ('integer', 'real') THEN CAST(p.value AS REAL) END AS number
FROM models m, json_each(m.params) p;

CREATE VIEW model_metrics AS
SELECT m.name AS model, m.model_group, m.step, p.key AS metric, CAST(p.value AS REAL) AS value
FROM models m, json_each(m.metrics) p;

CREATE VIEW model_tags AS
SELECT m.name AS model, t.value AS tag FROM models m, json_each(m.tags) t;
