"""`contrashift explain`: a recommendation and its reasons."""

import json
from argparse import Namespace

from contrashift.api.recommender import train
from contrashift.data.options import ReadOptions
from contrashift.data.reader import read_source, to_ratings
from contrashift.explain.registry import find_method


def run(arguments: Namespace, options: ReadOptions) -> None:
    # A misspelt method or user is refused before the wait for reading or training.
    if arguments.method is not None:
        find_method(arguments.method)
    ratings = to_ratings(read_source(arguments.file, options), arguments.titles)
    ratings.user_row(arguments.user)
    recommender = train(ratings, arguments.model, factors=arguments.factors, seed=arguments.seed)
    explanation = recommender.explain(
        arguments.user, method=arguments.method, size=arguments.size, verify=arguments.verify
    )
    print(json.dumps(explanation.to_dict(), indent=1) if arguments.json else explanation)
