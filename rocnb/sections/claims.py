"""Verdicts on the papers' claims."""

from rocnb.display import show


def verdict(
    source: str, claim: str, holding: int, total: int, evidence: str, enough: float = 0.95
) -> None:
    """Show and record a verdict from the number of cells in which a claim holds.

    It holds at the share ``enough``, which allows for Monte Carlo error, and in part above a half.
    """
    if not total:
        return
    word = (
        "holds"
        if holding >= enough * total
        else "holds in part"
        if 2 * holding > total
        else "does not hold"
    )
    evidence = f"{holding} of {total} {evidence}."
    show.text(f"“{claim}”: this {word}.", evidence)
    show.record({"claims": {claim: {"source": source, "verdict": word, "evidence": evidence}}})
