"""Usage: mpiexec -n 2 python mpi4py_peer.py COUNT

Round trips by `send` and `recv`. Prints the seconds and the last answer.
"""

import sys
import time

from mpi4py import MPI


def main(count: int) -> None:
    send, receive = MPI.COMM_WORLD.send, MPI.COMM_WORLD.recv
    if MPI.COMM_WORLD.rank == 1:
        for _ in range(2 * count):
            send(receive(source=0) + 1, 0)
        return
    for _ in range(2):  # The first is a warm-up.
        number = 0
        begin = time.perf_counter()
        for _ in range(count):
            send(number, 1)
            number = receive(source=1)
        seconds = time.perf_counter() - begin
    print(seconds, number)


if __name__ == "__main__":
    main(int(sys.argv[1]))
