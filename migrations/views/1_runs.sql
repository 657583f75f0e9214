CREATE VIEW finished_runs AS
SELECT r.id AS run_id, r.kind, m.name AS model, d.name AS dataset,
       r.model_id, r.dataset_id, r.configuration
FROM runs r
JOIN models m ON m.id = r.model_id
JOIN datasets d ON d.id = r.dataset_id
WHERE r.status = 'finished';

CREATE VIEW current_runs AS
SELECT f.* FROM finished_runs f
JOIN runs own ON own.id = f.run_id
WHERE NOT EXISTS (
    SELECT 1 FROM runs later
    WHERE later.configuration = own.configuration
      AND later.status = 'finished' AND later.request > own.request
);

CREATE VIEW scores AS
SELECT f.run_id, f.kind, f.model, m.model_group, m.step, f.dataset, d.revision, r.method, r.seed,
       s.metric, s.value,
       EXISTS (SELECT 1 FROM current_runs c WHERE c.run_id = f.run_id) AS is_current
FROM finished_runs f
JOIN runs r ON r.id = f.run_id
JOIN models m ON m.id = f.model_id
JOIN datasets d ON d.id = f.dataset_id
JOIN run_metrics s ON s.run_id = f.run_id;
