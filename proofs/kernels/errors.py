"""The two ways in which a proof fails."""


class Refuted(Exception):
    """A claim about the code is false."""


class Undecided(Exception):
    """Nothing was shown either way: something is missing, unsupported or too slow."""
