"""Start the ranks' process group on CPUs. MMEngine's own launchers need a GPU."""

import os
import subprocess

import torch

from mmaad.errors import InputError

_VARIABLES = {  # each launcher's program, and its names for the rank and the number of ranks
    "pytorch": ("torchrun", "RANK", "WORLD_SIZE"),
    "slurm": ("srun", "SLURM_PROCID", "SLURM_NTASKS"),
    "mpi": ("mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
}


def check_launcher(launcher: str) -> None:
    """Refuse a launcher that did not start this process."""
    if launcher in _VARIABLES:
        program, *names = _VARIABLES[launcher]
        if missing := [name for name in names if name not in os.environ]:
            raise InputError(f"--launcher {launcher}: {missing[0]} is not set; start the command with {program}")
        if launcher == "mpi" and "MASTER_ADDR" not in os.environ:
            raise InputError(
                "--launcher mpi: set MASTER_ADDR to the first rank's host, as in mpirun -x MASTER_ADDR=..."
            )


def start_on_cpus(launcher: str) -> None:
    """With gloo. `MASTER_ADDR` and `MASTER_PORT` have MMEngine's defaults."""
    rank, ranks = (int(os.environ[name]) for name in _VARIABLES[launcher][1:])
    if launcher == "slurm" and "MASTER_ADDR" not in os.environ:
        hosts = subprocess.check_output(["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]], text=True)
        os.environ["MASTER_ADDR"] = hosts.split()[0]
    os.environ.setdefault("MASTER_PORT", "29500")
    torch.distributed.init_process_group("gloo", rank=rank, world_size=ranks)
