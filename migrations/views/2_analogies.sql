CREATE VIEW suites AS
SELECT id, name, revision, size AS pairs, origin, created_at
FROM datasets WHERE kind = 'analogies';

CREATE VIEW analogy_scores AS
SELECT r.run_id, r.model, r.dataset AS suite, c.name AS category, c.title, ar.method,
       s.questions, s.answerable, s.correct, s.accuracy,
       s.coverage,
       s.hits_at_5, s.hits_at_10, s.mrr, s.accuracy_unexcluded, s.in_mean, c.needs_forms,
       d.revision, s.strict_accuracy, c.category_group
FROM current_runs r
JOIN analogy_runs ar ON ar.run_id = r.run_id
JOIN analogy_results s ON s.run_id = r.run_id
JOIN categories c ON c.id = s.category_id
JOIN datasets d ON d.id = r.dataset_id
WHERE ar.method <> 'spelling';

-- The baseline uses no vectors, so it is kept out of the views that rank models.
CREATE VIEW analogy_baselines AS
SELECT r.run_id, r.model, r.dataset AS suite, c.name AS category, ar.method,
       s.questions, s.answerable, s.correct, s.accuracy, s.strict_accuracy, s.in_mean
FROM current_runs r
JOIN analogy_runs ar ON ar.run_id = r.run_id
JOIN analogy_results s ON s.run_id = r.run_id
JOIN categories c ON c.id = s.category_id
WHERE ar.method = 'spelling';

CREATE VIEW analogy_summary AS
SELECT r.run_id, r.model, r.dataset AS suite, ar.method, ar.accuracy,
       ar.coverage, ar.categories,
       ar.hits_at_5, ar.hits_at_10, ar.mrr, ar.accuracy_unexcluded,
       ar.questions, ar.answerable, ar.correct, d.revision, ar.strict_accuracy
FROM current_runs r
JOIN analogy_runs ar ON ar.run_id = r.run_id
JOIN datasets d ON d.id = r.dataset_id
WHERE ar.method <> 'spelling';

CREATE VIEW keyed_predictions AS
-- With the key of `predictions`, by which `tracker failures` looks up the questions that it lists.
-- CROSS JOIN fixes SQLite's join order: runs and categories are narrowed first.
SELECT r.run_id, r.model, r.dataset AS suite, c.name AS category, ar.method,
       example.source AS a, example_match.a_star, target.source AS b,
       target.target AS expected, answer.word AS predicted,
       p.score, p.expected_score, p.expected_rank,
       CASE p.outcome
           WHEN 0 THEN 'oov' WHEN 1 THEN 'correct' WHEN 2 THEN 'answer_is_input'
           WHEN 3 THEN 'form_of_expected' WHEN 4 THEN 'form_of_input'
           WHEN 5 THEN 'near_miss' ELSE 'wrong'
       END AS outcome,
       answer.entry AS predicted_entry,
       target_match.source_frequency_rank AS b_frequency_rank,
       target_match.target_frequency_rank AS expected_frequency_rank,
       CASE WHEN p.outcome = 0 THEN NULLIF(SUBSTR(
           CASE WHEN NOT example_match.has_source THEN ', ' || example.source ELSE '' END
           || CASE WHEN NOT example_match.has_target THEN ', ' || example.target ELSE '' END
           || CASE WHEN NOT target_match.has_source THEN ', ' || target.source ELSE '' END
           || CASE WHEN target_match.target_frequency_rank IS NULL
                   THEN ', ' || target.target ELSE '' END,
       3), '') END AS missing,
       c.id AS category_id, p.target AS target_position, p.example AS example_position
FROM finished_runs r
JOIN analogy_runs ar ON ar.run_id = r.run_id
CROSS JOIN categories c
CROSS JOIN predictions p
LEFT JOIN pairs target ON (target.category_id, target.position) = (c.id, p.target)
LEFT JOIN pairs example ON (example.category_id, example.position) = (c.id, p.example)
LEFT JOIN pair_matches target_match
    ON (target_match.run_id, target_match.category_id, target_match.position)
     = (p.run_id, c.id, p.target)
LEFT JOIN pair_matches example_match
    ON (example_match.run_id, example_match.category_id, example_match.position)
     = (p.run_id, c.id, p.example)
LEFT JOIN predicted_entries answer
    ON (answer.run_id, answer.model_row) = (p.run_id, p.model_row)
WHERE c.dataset_id = r.dataset_id AND p.run_id = r.run_id AND p.category_id = c.id;

CREATE VIEW all_analogy_predictions AS
SELECT run_id, model, suite, category, method, a, a_star, b, expected, predicted,
       score, expected_score, expected_rank, outcome,
       predicted_entry, b_frequency_rank, expected_frequency_rank, missing
FROM keyed_predictions;

CREATE VIEW analogy_predictions AS
SELECT p.* FROM all_analogy_predictions p
WHERE EXISTS (SELECT 1 FROM current_runs r WHERE r.run_id = p.run_id);

CREATE VIEW failed_analogies AS
SELECT * FROM analogy_predictions WHERE outcome NOT IN ('oov', 'correct');

CREATE VIEW analogy_geometry AS
SELECT r.run_id, r.model, r.dataset AS suite, c.name AS category,
       g.pairs, g.parallelism, g.length_ratio, g.directions, g.outliers, g.within_reach
FROM current_runs r
JOIN category_geometry g ON g.run_id = r.run_id
JOIN categories c ON c.id = g.category_id;

CREATE VIEW analogy_offsets AS
SELECT r.run_id, r.model, r.dataset AS suite, c.name AS category,
       p.source, p.target, g.length, g.alignment, g.direction,
       g.deviation, g.neighbour_distance, g.is_outlier
FROM current_runs r
JOIN pair_geometry g ON g.run_id = r.run_id
JOIN categories c ON c.id = g.category_id
JOIN pairs p ON (p.category_id, p.position) = (c.id, g.position);
