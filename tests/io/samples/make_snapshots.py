"""Has h5py write snapshots as GADGET and SWIFT lay them out. The tests do not run it."""

import os

import h5py
import numpy as np

os.chdir(os.path.dirname(os.path.abspath(__file__)))


def add_type(file: h5py.File, kind: int, ids: list[int], real: str, masses: str | None) -> None:
    group = file.create_group(f"PartType{kind}")
    numbers = np.array(ids)
    group["ParticleIDs"] = numbers.astype("u4")
    positions = np.outer(numbers, [1, 2, 3]).astype(real)
    group.create_dataset("Coordinates", data=positions, compression="gzip", shuffle=True)
    group["Velocities"] = np.outer(numbers, [-1, 0, 0.5]).astype(real)
    if masses:
        group[masses] = (numbers / 4).astype(real)


# In two files, with floats, a table of masses, and no units.
for part, (halo, stars) in enumerate([([7, 3], [9]), ([5], [])]):
    with h5py.File(f"gadget.{part}.hdf5", "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=np.array([0, len(halo), 0, 0, len(stars), 0], "i4"),
            NumPart_Total=np.array([0, 3, 0, 0, 1, 0], "u4"),
            MassTable=[0, 0.5, 0, 0, 0, 0],
            Time=2.5,
            NumFilesPerSnapshot=2,
        )
        add_type(file, 1, halo, ">f4", None)
        if stars:
            add_type(file, 4, stars, "f4", "Masses")

# In kpc, 1e10 solar masses and km/s, with a black hole.
with h5py.File("swift.hdf5", "w") as file:
    file.create_group("Header").attrs.update(
        Code=np.bytes_("SWIFT"),
        NumPart_ThisFile=[0, 2, 0, 0, 0, 1, 0],
        BoxSize=[100.0] * 3,
        Time=[1.0],
        NumFilesPerSnapshot=[1],
    )
    file.create_group("Units").attrs.update(
        {
            "Unit length in cgs (U_L)": [3.08567758e21],
            "Unit mass in cgs (U_M)": [1.98841e43],
            "Unit time in cgs (U_t)": [3.08567758e16],
        }
    )
    # The run itself was in Mpc, with a G of its own.
    file.create_group("InternalCodeUnits").attrs.update(
        {
            "Unit length in cgs (U_L)": [3.08567758e24],
            "Unit mass in cgs (U_M)": [1.98841e43],
            "Unit time in cgs (U_t)": [3.08567758e19],
        }
    )
    file.create_group("PhysicalConstants/InternalUnits").attrs["newton_G"] = [43.0071]
    add_type(file, 1, [4, 2], "f8", "Masses")
    add_type(file, 5, [8], "f8", "DynamicalMasses")

with h5py.File("miscounted.hdf5", "w") as file:
    file.create_group("Header").attrs.update(NumPart_ThisFile=[0, 3])
    add_type(file, 1, [1, 2], "f8", "Masses")
