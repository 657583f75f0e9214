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
