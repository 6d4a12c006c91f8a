"""Has NumPy, VTK and PyVista write the files in this folder. The tests do not run it."""

import os

import numpy as np
import pyvista
import vtk

os.chdir(os.path.dirname(os.path.abspath(__file__)))

counting = np.arange(24).reshape(2, 3, 4)
np.save("c-order.npy", counting.astype("<f8"))
np.save("fortran-order.npy", np.asfortranarray(counting.astype(">i2")))
np.save("halves.npy", np.array([1.5, -65504, 2.0**-24, np.inf], dtype="f2"))
np.save("records.npy", np.zeros(2, dtype=[("mass", "f8")]))

image = pyvista.ImageData(dimensions=(4, 3, 2))
image.point_data["heat flux"] = np.arange(24) / 7
image.point_data["wind"] = np.arange(72, dtype="f4").reshape(24, 3) / 2
image.point_data["label"] = np.array(["text"] * 24)
image.cell_data["rock"] = np.arange(-3, 3, dtype="i1")
image.field_data["time"] = [0.5]
image.save("pyvista.vti")


def save(name, *settings):
    writer = vtk.vtkXMLImageDataWriter()
    writer.SetFileName(name + ".vti")
    writer.SetInputData(image)
    for setting, *arguments in settings:
        getattr(writer, setting)(*arguments)
    writer.Write()


raw, plain = ["EncodeAppendedDataOff"], ["SetCompressorTypeToNone"]
save("vtk")
save("ascii", ["SetDataModeToAscii"])
save("inline-plain-64", ["SetDataModeToBinary"], plain, ["SetHeaderTypeToUInt64"])
save("raw-plain", raw, plain)
save(
    "raw-blocks-64-big",
    raw,
    ["SetBlockSize", 64],
    ["SetHeaderTypeToUInt64"],
    ["SetByteOrderToBigEndian"],
)
save("lz4", ["SetCompressorTypeToLZ4"])
