#!/usr/bin/env python3
"""Draws the manual's pictures again, or those that are named, by the commands beside them.

It needs Pillow, and the build that `./run test` leaves.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parents[1] / "build" / "bin"
ROW = re.compile(r"^\| !\[.*?\]\(pictures/(.*?)\) .* `(.*)` \|$", re.MULTILINE)
WIDTH = 300


def shrink(drawn: Path, target: Path) -> None:
    """Keeps a film's last frame, at the gallery's width."""
    with Image.open(drawn) as film:
        film.seek(getattr(film, "n_frames", 1) - 1)
        picture = film.convert("RGB")
    is_flat = picture.getcolors(16) is not None
    manner = Image.Resampling.NEAREST if is_flat else Image.Resampling.BICUBIC
    picture = picture.resize((WIDTH, WIDTH * picture.height // picture.width), manner)
    picture.quantize(128).save(target, optimize=True)


def draw(target: Path, command: str) -> None:
    """The command writes a file with the target's stem."""
    with tempfile.TemporaryDirectory() as folder:
        for example in (PROGRAMS / "examples").iterdir():
            Path(folder, example.name).symlink_to(example)
        path = {"PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
        subprocess.run(command, shell=True, check=True, cwd=folder, env=os.environ | path)
        (drawn,) = Path(folder).glob(f"{target.stem}.[gps][inv][fg]")
        if target.suffix == ".svg":
            shutil.copyfile(drawn, target)
        else:
            shrink(drawn, target)


def draw_stereogram() -> None:
    """Random dots that hide a disc before a slope, and the depth that is found in them."""
    width, height = 160, 120
    dots = random.Random(1)
    left, right = (Image.new("L", (width, height)) for _ in range(2))
    for y in range(height):
        shades = [85 * dots.randrange(4) for _ in range(width + 16)]
        for x in range(width):
            disparity = 12 if (x - 80) ** 2 + (y - 55) ** 2 < 32**2 else 2 + y // 20
            right.putpixel((x, y), shades[x + 16])
            left.putpixel((x, y), shades[x + 16 - disparity])
    left.save(HERE / "left.png", optimize=True)
    right.save(HERE / "right.png", optimize=True)
    words = "stereo left.png right.png --labels 16 --steps 100 --scale 16 --out depth.png"
    subprocess.run([PROGRAMS / "orrery", *words.split()], check=True, cwd=HERE)


if "depth" in sys.argv[1:] or not sys.argv[1:]:
    draw_stereogram()
for name, line in ROW.findall((HERE.parent / "gallery.md").read_text()):
    if Path(name).stem in sys.argv[1:] or not sys.argv[1:]:
        draw(HERE / name, line)
