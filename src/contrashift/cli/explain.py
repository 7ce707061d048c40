"""`contrashift explain`: a recommendation and its reasons."""

import json
from argparse import Namespace

from contrashift.api.recommender import train
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source, to_ratings
from contrashift.errors import InputError
from contrashift.explain.registry import find_method


def run(arguments: Namespace, options: ReadOptions) -> None:
    choices = {"method": arguments.method, "size": arguments.size}
    choices = {name: value for name, value in choices.items() if value is not None}
    if arguments.smallest and choices:
        raise InputError("--smallest chooses its own ratings: leave out --method and --size")
    # A misspelt method or user is refused before the wait for reading or training.
    if arguments.method is not None:
        find_method(arguments.method)
    ratings = to_ratings(read_source(arguments.file, options), arguments.titles)
    ratings.user_row(arguments.user)
    recommender = train(ratings, arguments.model, factors=arguments.factors, seed=arguments.seed)
    if arguments.smallest:
        explanation = recommender.smallest_explanation(arguments.user)
    else:
        explanation = recommender.explain(arguments.user, verify=arguments.verify, **choices)
    print(json.dumps(explanation.to_dict(), indent=1) if arguments.json else explanation)
