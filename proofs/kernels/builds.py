"""Has Cargo bring the programs up to date, so that no proof is of stale code."""

import json
import os
import subprocess
from pathlib import Path

from .errors import Undecided

ROOT = Path(__file__).parents[2]
TARGETS = {
    "cortex-m4": "thumbv7em-none-eabihf",
    "cortex-m33": "thumbv8m.main-none-eabihf",
    "cortex-m0plus": "thumbv6m-none-eabi",
    "hazard3": "riscv32imc-unknown-none-elf",
}


def lab_images() -> Path:
    """The folder of the images that the lab embeds. After the tests there is nothing to build."""
    messages = _cargo(
        "test", "--no-run", "--test", "cli", "--message-format=json-render-diagnostics"
    )
    for message in map(json.loads, messages.splitlines()):
        if "out_dir" in message and "#pqair-lab@" in message["package_id"]:
            return Path(message["out_dir"])
    raise Undecided("Cargo built no images for the lab")


def portable_images() -> dict[str, Path]:
    """The portable kernels, for each core."""
    folder, manifest = (
        ROOT / "target/proofs",
        Path(__file__).parent / "portable/Cargo.toml",
    )
    targets = [f"--target={it}" for it in TARGETS.values()]
    _cargo(
        "build",
        "--release",
        f"--manifest-path={manifest}",
        f"--target-dir={folder}",
        *targets,
    )
    return {
        core: folder / target / "release/pqair-portable-kernels"
        for core, target in TARGETS.items()
    }


def _cargo(*arguments: str) -> str:
    # What `cargo xtask` says about its own package would make build scripts run again.
    own = ("CARGO_PKG_", "CARGO_MANIFEST_")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(own)
    }
    command = [os.environ.get("CARGO", "cargo"), *arguments, "--locked", "--quiet"]
    try:
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Undecided(f"cannot build the kernels: {error}") from error
