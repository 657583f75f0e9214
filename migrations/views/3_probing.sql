CREATE VIEW classification_scores AS
SELECT r.run_id, r.model, r.dataset AS task, cr.classifier, cr.features, cr.unseen,
       cr.words, cr.weighted_f1, cr.macro_f1, cr.coverage, cr.majority_f1, cr.spelling_f1,
       d.revision, cr.strict_accuracy, cr.frequency_f1, cr.compression, cr.control_accuracy,
       cr.selectivity, cr.lemma_overlap, cr.rare_classes
FROM current_runs r
JOIN classification_runs cr ON cr.run_id = r.run_id
JOIN datasets d ON d.id = r.dataset_id;

CREATE VIEW classification_slices AS
SELECT r.run_id, r.model, r.dataset AS task, cr.classifier, cr.features, cr.unseen,
       s.slice, s.words, s.weighted_f1, s.macro_f1
FROM current_runs r
JOIN classification_runs cr ON cr.run_id = r.run_id
JOIN slice_scores s ON s.run_id = r.run_id;

CREATE VIEW word_predictions AS
SELECT r.run_id, r.model, r.dataset AS task, cr.classifier, cr.features, cr.unseen,
       w.word, w.label, p.predicted, p.score, p.fold, p.frequency_rank,
       w.is_homonym, w.is_proper, w.is_reflexive, COALESCE(p.lemma, w.word) AS lemma, s.sentence
FROM current_runs r
JOIN classification_runs cr ON cr.run_id = r.run_id
JOIN classified_words p ON p.run_id = r.run_id
JOIN labelled_words w ON (w.dataset_id, w.position) = (r.dataset_id, p.position)
LEFT JOIN sentences s ON (s.dataset_id, s.position) = (w.dataset_id, w.sentence_position);

CREATE VIEW misclassified_words AS
SELECT * FROM word_predictions WHERE label <> predicted;
