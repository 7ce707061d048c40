"""Shares a machine's GPUs among local jobs, one job to a card.

An engine fits its groups to the card's free memory, so a job that is alone there cannot run out.
"""

import itertools
import os
import socket
from typing import Any

from runtime.record import output_of

_MOST_SHARERS = 1000


def visible_cards() -> list[str]:
    """The cards that this process may use, by the names that CUDA_VISIBLE_DEVICES takes."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        # CUDA stops reading the list at an entry that names no card, such as -1.
        entries = (entry.strip() for entry in chosen.split(","))
        return list(itertools.takewhile(lambda entry: entry and entry[0] != "-", entries))
    # By UUID, since nvidia-smi and CUDA may number the cards differently.
    return (output_of("nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader") or "").split()


def limit_gpu_jobs(scheduler: Any) -> None:
    """Run as many GPU jobs at once as there are cards, unless `--resources gpu=N` was given."""
    count = max(len(visible_cards()), 1)
    for limits in (scheduler.global_resources, scheduler.resources):
        limits.setdefault("gpu", count)


def claim_card() -> None:
    """Show this process only the card with the fewest jobs. Call it before torch is imported.

    The claim is a name in Linux's table of abstract sockets. Every run on the machine sees it, and
    it ends with the process, even one that is killed.
    """
    if len(cards := visible_cards()) < 2:
        return
    claim = socket.socket(socket.AF_UNIX)
    for sharers, card in itertools.product(range(_MOST_SHARERS), cards):
        try:
            claim.bind(f"\0contrashift-{card}-{sharers}")
        except OSError:
            continue
        claim.detach()
        os.environ["CUDA_VISIBLE_DEVICES"] = card
        return
