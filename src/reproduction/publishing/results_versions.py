"""The version of each branch's results. Runs with the same version give the same numbers.

Raise one whenever a change alters a result. tests/known/ fails until you do.
"""

RESULTS_VERSIONS = {"study": 1, "completion": 1, "benchmarks": 1}
