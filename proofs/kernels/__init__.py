"""Proofs of ML-KEM's and ML-DSA's arithmetic, from the machine code of each core.

docs/reference/kernel-proofs.md says what they show.
"""
