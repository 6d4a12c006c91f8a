"""lbmpy's D3Q19 with two arrays, on one core. Prints the seconds of one step.

Usage: lbmpy_peer.py SIDE STEPS. Only the kernel that streams and collides is timed, without any
boundary. It is vectorised for this processor, and the faster kind of store counts. Its loops are
split, which doubles its speed, and which release 2.0 cannot do yet.
"""

import sys
import time

import numpy as np
import pystencils as ps
from lbmpy import LBMConfig, LBMOptimisation, LBStencil, Method, Stencil, create_lb_update_rule
from pystencils.backends.simd_instruction_sets import get_supported_instruction_sets


def seconds_a_step(side: int, steps: int, streaming_stores: bool) -> float:
    stencil = LBStencil(Stencil.D3Q19)
    data = ps.create_data_handling((side,) * 3, default_layout="fzyx")
    source = data.add_array("source", values_per_cell=19, alignment=64)
    target = data.add_array("target", values_per_cell=19, alignment=64)
    rule = create_lb_update_rule(
        lbm_config=LBMConfig(
            stencil=stencil, method=Method.SRT, relaxation_rate=1.6, compressible=False
        ),
        lbm_optimisation=LBMOptimisation(
            symbolic_field=source, symbolic_temporary_field=target, split=True, cse_global=True
        ),
    )
    vectors = {
        "instruction_set": get_supported_instruction_sets()[-1],
        "assume_aligned": True,
        "assume_inner_stride_one": True,
        "assume_sufficient_line_padding": True,
        "nontemporal": streaming_stores,
    }
    config = ps.CreateKernelConfig(cpu_vectorize_info=vectors, cpu_openmp=False)
    kernel = ps.create_kernel(rule, config=config).compile()
    for name in ("source", "target"):
        data.fill(name, 0.001, ghost_layers=True)
    data.run_kernel(kernel)
    start = time.perf_counter()
    for _ in range(steps):
        data.run_kernel(kernel)
        data.swap("source", "target")
    seconds = (time.perf_counter() - start) / steps
    assert np.isfinite(data.cpu_arrays["source"]).all()
    return seconds


def main() -> None:
    side, steps = int(sys.argv[1]), int(sys.argv[2])
    print(min(seconds_a_step(side, steps, streaming) for streaming in (False, True)))


if __name__ == "__main__":
    main()
