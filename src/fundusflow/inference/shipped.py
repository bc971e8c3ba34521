"""The weights in the package, which `--config study=release` rebuilds."""

from pathlib import Path

SHIPPED = {
    f"shipped-{path.stem}": path
    for path in sorted(Path(__file__).parents[1].glob("weights/*.safetensors"))
}
