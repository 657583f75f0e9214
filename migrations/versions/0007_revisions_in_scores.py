"""The views of scores say which revision of its dataset each run was on."""

from alembic import op

revision = "tracker_0007"
down_revision = "tracker_0006"

VIEWS = {
    "analogy_scores": """
        SELECT r.run_id, r.model, r.dataset AS suite, c.name AS category, c.title, ar.method,
               s.questions, s.answerable, s.correct, s.accuracy,
               CAST(s.answerable AS DOUBLE PRECISION) / NULLIF(s.questions, 0) AS coverage,
               s.hits_at_5, s.hits_at_10, s.mrr, s.accuracy_unexcluded, s.in_mean, c.needs_forms,
               d.revision
        FROM current_runs r
        JOIN analogy_runs ar ON ar.run_id = r.run_id
        JOIN analogy_results s ON s.run_id = r.run_id
        JOIN categories c ON c.id = s.category_id
    """,
    "analogy_summary": """
        SELECT r.run_id, r.model, r.dataset AS suite, ar.method, ar.accuracy,
               CAST(ar.answerable AS DOUBLE PRECISION) / ar.questions AS coverage, ar.categories,
               ar.hits_at_5, ar.hits_at_10, ar.mrr, ar.accuracy_unexcluded,
               ar.questions, ar.answerable, ar.correct, d.revision
        FROM current_runs r
        JOIN analogy_runs ar ON ar.run_id = r.run_id
    """,
    "classification_scores": """
        SELECT r.run_id, r.model, r.dataset AS task, cr.classifier, cr.features, cr.unseen,
               cr.words, cr.weighted_f1, cr.macro_f1, cr.coverage, cr.majority_f1, cr.spelling_f1,
               d.revision
        FROM current_runs r
        JOIN classification_runs cr ON cr.run_id = r.run_id
    """,
    "similarity_scores": """
        SELECT r.run_id, r.model, r.dataset, s.pairs, s.covered, s.spearman, s.pearson, d.revision
        FROM current_runs r
        JOIN similarity_runs s ON s.run_id = r.run_id
    """,
}


def upgrade() -> None:
    for name, query in VIEWS.items():
        op.execute(f"DROP VIEW {name}")
        op.execute(f"CREATE VIEW {name} AS {query} JOIN datasets d ON d.id = r.dataset_id")
