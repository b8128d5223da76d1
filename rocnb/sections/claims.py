"""Verdicts on the papers' claims, and on our own checks. All are put in our words."""

from rocnb.display import show


def state(source: str, claim: str, word: str, evidence: str) -> None:
    """Show and record a verdict."""
    show.text(f"{claim}: this {word}.", evidence)
    show.record({"claims": {claim: {"source": source, "verdict": word, "evidence": evidence}}})


def verdict(
    source: str, claim: str, holding: int, total: int, evidence: str, enough: float = 1
) -> None:
    """Judge a claim by its cells: it holds at the share ``enough``, and in part above a half."""
    if total:
        partly = "holds in part" if 2 * holding > total else "does not hold"
        word = "holds" if holding >= enough * total else partly
        state(source, claim, word, f"{holding} of {total} {evidence}.")
