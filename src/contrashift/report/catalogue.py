"""The names and columns of a study's tables. Planning imports this, so it must not load pandas."""

from contrashift.evaluation.design import STUDY

# One job writes these for a study, so a study that has them all is finished.
SCORE_TABLES = (
    *("explanations", "summary", "comparisons", "user_scores", "studies", "controls"),
    *("comebacks", "contingency", "timings", "diagnostics", "examples", "protocol"),
    "masking",
)

ESTIMATE = "value ci_low ci_high"
_TIMES = "median_seconds p10_seconds p90_seconds"
_OTHER_COLUMNS = {
    "explanations": f"method size metric {ESTIMATE} users subsets users_left_out chance",
    "summary": f"method metric {ESTIMATE} users subsets users_left_out chance",
    "comparisons": f"method baseline metric size {ESTIMATE} p_value p_adjusted",
    "pairs": f"method other metric size {ESTIMATE} p_value p_adjusted",
    "user_scores": "method user subsets_changed",
    "studies": "users subsets users_left_out distinct_recommendations data_users data_items"
    " data_ratings tuning_users users_per_retraining removed_may_return top",
    "controls": f"control {ESTIMATE} retrainings",
    "comebacks": f"method {ESTIMATE} changes users",
    "contingency": "method size removed_changed removed_unchanged kept_changed kept_unchanged",
    "timings": f"method {_TIMES} max_seconds setup_seconds label uses",
    "diagnostics": "method note value",
    "examples": "user recommendation method rank title liked changed replacement",
    "protocol": "key choice",
    "masking": f"method metric {ESTIMATE}",
    "tuning": "method chosen value users_counted mostly_ignores_item seconds liked_by scope",
    "skipped": "method reason",
    "sharing": f"method metric {ESTIMATE} outcomes users largest_group",
    "replicates": "replicate base_seed source method metric size control liked_by steps eta value"
    f" {_TIMES} users",
    "ceiling": f"estimate size {ESTIMATE} users subsets users_left_out",
    "datamodel": f"method target prediction {ESTIMATE} users subsets",
    "transfer": f"method size metric {ESTIMATE} users chance",
    "smallest": "user history recommendation lead found size replacement confirmed predicted_size"
    " retrainings",
    "smallest_summary": f"metric {ESTIMATE} users",
    "smallest_compared": f"method metric {ESTIMATE} users",
}
# With these, a table that a run lacks can be told from a misspelt name. A stored table may have
# further columns, such as one for each size or option.
COLUMNS = {name: [*STUDY, *columns.split()] for name, columns in _OTHER_COLUMNS.items()}
