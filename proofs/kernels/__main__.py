"""Proves each kernel of each core, and refutes its twins."""

import argparse
import gc
import sys
from collections.abc import Iterator
from pathlib import Path

from .builds import TARGETS, lab_images, portable_images
from .calls import Kernel, kernels_of
from .contracts import H, Q
from .emulator import Emulator
from .errors import Refuted, Undecided
from .image import Image
from .proof import Proof
from .solver import Solver
from .twins import twins_of


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m proofs.kernels", description=__doc__
    )
    parser.add_argument(
        "words", nargs="*", help="run only the proofs whose titles have all of these"
    )
    parser.add_argument(
        "--images", type=Path, help="a folder of CORE.elf, in place of the lab's build"
    )
    parser.add_argument(
        "--twins", action="store_true", help="print each twin's counterexample"
    )
    options = parser.parse_args()
    # Forms are many and make no cycles, so the collector runs only between proofs.
    gc.freeze()
    gc.disable()
    solver, passed, failed, refuted = Solver(), 0, 0, 0
    for title, image, kernel in _selection(
        options.images or lab_images(), options.words
    ):
        gc.collect()
        try:
            bound, twins = check(image, kernel, solver)
        except (Refuted, Undecided) as error:
            print(f"FAILED {title}: {error}", flush=True)
            failed += 1
            continue
        print(
            f"ok     {title}: within {bound}; twins refuted: {len(twins)}", flush=True
        )
        if options.twins:
            print(*(f"         {it}" for it in twins), sep="\n")
        passed, refuted = passed + 1, refuted + len(twins)
    if not passed + failed:
        raise Undecided(f"no proof's title has all of {options.words}")
    print(
        f"kernels: {passed} passed, {failed} failed; {refuted} twins refuted; {solver.lemmas} lemmas"
    )
    return 1 if failed else 0


def check(image: Image, kernel: Kernel, solver: Solver) -> tuple[str, list[str]]:
    """The bound that was proved, and how each twin fails."""
    proof, emulator = Proof(image, kernel, solver), Emulator(image)
    try:
        bound = proof.run(emulator)
    except Refuted as refutation:
        found = emulator.counterexample(kernel) or "no sample gives a wrong result"
        raise Refuted(f"{refutation}; in Unicorn, {found}") from refutation
    twins = [it.refute(kernel, solver) for it in twins_of(kernel, proof.machine)]
    return (
        f"{bound / Q:.3f} q" if kernel.contract.q == Q else f"{bound / H:.2f} H",
        twins,
    )


def _selection(folder: Path, words: list[str]) -> Iterator[tuple[str, Image, Kernel]]:
    builds = [(core, folder / f"{core}.elf", False) for core in TARGETS]
    builds += [
        (f"portable on {core}", path, True) for core, path in portable_images().items()
    ]
    for name, path, is_portable in builds:
        image = Image.read(path)
        for kernel in kernels_of(image, is_portable):
            title = f"{name}, {kernel.name}"
            if all(word in title for word in words):
                yield title, image, kernel


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Undecided as error:
        sys.exit(f"kernels: {error}")
