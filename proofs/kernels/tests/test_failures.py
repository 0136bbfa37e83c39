"""Whatever is not proved must fail. The kernel here doubles two words, in a few instructions."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from proofs.kernels import estimate, thumb
from proofs.kernels.builds import ROOT
from proofs.kernels.calls import FIRST, Kernel
from proofs.kernels.contracts import Array, Contract, Q
from proofs.kernels.emulator import Emulator
from proofs.kernels.errors import Refuted, Undecided
from proofs.kernels.image import Image
from proofs.kernels.machine import Call
from proofs.kernels.proof import Proof
from proofs.kernels.solver import Solver
from proofs.kernels.twins import Twin

START = 0x1000
LOAD = "0168 4268 0223"  # ldr r1, [r0]; ldr r2, [r0, #4]; movs r3, #2
DOUBLE = "5943 5a43"  # muls r1, r3; muls r2, r3
STORE = "06c0 7047"  # stm r0!, {r1, r2}; bx lr
DOUBLING = Contract(
    "doubling",
    Q,
    [Array(2, 32, -Q, Q)],
    Array(2, 32, -3 * Q, 3 * Q),
    2 * np.eye(2, dtype=np.int64),
)


def image(middle=DOUBLE, end=STORE):
    return Image(True, START, bytes.fromhex(LOAD + middle + end), [])


def kernel(contract=DOUBLING):
    return Kernel(contract, [Call(START, [FIRST])])


def prove(code, contract=DOUBLING):
    return Proof(code, kernel(contract), Solver()).run(Emulator(code))


def errors_of(script, **variables):
    command, environment = [sys.executable, "-Bc", script], os.environ | variables
    run = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    assert run.returncode == 1
    return run.stderr


def test_a_right_kernel_passes_with_its_bound():
    assert 2 * Q <= prove(image()) < 2.02 * Q


def test_an_overflow_of_a_single_input_is_found():
    def up_to(high):
        return replace(
            DOUBLING,
            takes=[Array(2, 32, -1, high)],
            gives=Array(2, 32, -(1 << 31), (1 << 31) - 1),
            result=lambda _, arrays, at: arrays[0][at] * 2,
        )

    prove(image(), up_to((1 << 30) - 1))
    with pytest.raises(Refuted, match=str(1 << 30)):
        prove(image(), up_to(1 << 30))


def test_a_result_past_its_range_is_refuted():
    with pytest.raises(Refuted, match="Z3 refutes"):
        prove(image(), replace(DOUBLING, gives=Array(2, 32, -2 * Q, 2 * Q - 1)))


def test_a_result_that_depends_on_a_register_left_by_the_caller_is_refuted():
    with pytest.raises(Refuted, match="Z3 refutes"):
        prove(image(DOUBLE + "0919"))  # adds r1, r1, r4


def test_another_transform_is_refuted():
    with pytest.raises(Refuted, match="input 1 has the wrong factor in result 1"):
        prove(image("5943"))


@pytest.mark.parametrize(
    ("middle", "end", "message"),
    [
        ("09ba", STORE, "`rev r1, r1` has no semantics"),
        ("0029 ffd0", STORE, "a condition depends on a coefficient"),  # cmp r1, #0; beq
        ("0968", STORE, "an address depends on a coefficient"),  # ldr r1, [r1]
        ("8168", STORE, "is read, and holds nothing"),  # ldr r1, [r0, #8]
        ("8160", STORE, "lies outside the result"),  # str r1, [r0, #8]
        ("", "", "there is no instruction"),
        ("", "fee7", "does not return"),  # b .
    ],
)
def test_code_that_cannot_be_followed_fails(middle, end, message):
    with pytest.raises(Undecided, match=message):
        prove(image(middle, end))


def test_a_wrong_guess_is_caught_by_z3(monkeypatch):
    monkeypatch.setattr(estimate, "bounds", lambda atoms, value: (-Q, Q))
    with pytest.raises(Refuted, match="Z3 refutes"):
        prove(image())


def test_wrong_semantics_are_caught_by_unicorn(monkeypatch):
    right = thumb.operations
    monkeypatch.setattr(
        thumb, "operations", lambda it: right(it) | {"and": (2, it.low_product)}
    )
    with pytest.raises(Undecided, match="Unicorn give different results"):
        prove(image("1940 1a40"))  # ands r1, r3; ands r2, r3


def test_a_twin_without_a_flaw_fails():
    with pytest.raises(Undecided, match="passes the proof"):
        Twin("with no change", image()).refute(kernel(), Solver())


def test_a_lemma_that_z3_cannot_decide_within_its_limit_fails():
    with pytest.raises(Undecided, match="unknown"):
        Proof(image(), kernel(), Solver(effort=1)).run(Emulator(image()))


# Fermat's little theorem, which Z3 does not know.
ENDLESS = """
from proofs.kernels import solver
from proofs.kernels.forms import Form, Multiple, Product, Variable

prime, number = 101, Form({1: 1})
atoms = [Variable(1, 1), Variable(2, 1 << 64)]
atoms += [Product(Form({at: 1}), number, 0, 1 << 64 * (at + 1)) for at in range(1, prime)]
solver.SEARCH_SECONDS = 0.1
solver.Solver(effort=0).prove(atoms, [Multiple(Form({prime: 1}) - number, prime)], list)
"""


def test_a_search_that_does_not_end_fails():
    assert "Timeout" in errors_of(ENDLESS)


@pytest.mark.parametrize("content", [None, b"", b"no ELF file"])
def test_an_image_that_is_missing_or_empty_fails(tmp_path, content):
    path = tmp_path / "core.elf"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(Undecided, match=r"cannot read .*core\.elf"):
        Image.read(path)


def test_a_kernel_that_the_image_lacks_fails():
    with pytest.raises(Undecided, match="0 symbols named ntt"):
        image().symbol("ntt")


@pytest.mark.parametrize(
    ("missing", "message"), [("z3", "z3"), ("", "cannot build the kernels")]
)
def test_a_missing_tool_fails_the_run(tmp_path, missing, message):
    script = f"import runpy, sys; sys.modules[{missing!r}] = None; runpy.run_module('proofs.kernels', run_name='__main__')"
    assert message in errors_of(script, CARGO=str(tmp_path / "cargo")).splitlines()[-1]
