CREATE VIEW similarity_scores AS
SELECT r.run_id, r.model, r.dataset, s.pairs, s.covered, s.spearman, s.pearson, d.revision,
       s.strict_accuracy, s.coverage, s.average_precision
FROM current_runs r
JOIN similarity_runs s ON s.run_id = r.run_id
JOIN datasets d ON d.id = r.dataset_id;

CREATE VIEW similarity_predictions AS
SELECT r.run_id, r.model, r.dataset, p.word1, p.word2, p.rating, c.cosine
FROM current_runs r
JOIN pair_cosines c ON c.run_id = r.run_id
JOIN rated_pairs p ON (p.dataset_id, p.position) = (r.dataset_id, c.position);
