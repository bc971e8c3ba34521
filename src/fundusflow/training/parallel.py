"""One job on several GPUs of one machine."""

import os
from pathlib import Path

import torch.distributed as dist
from pytorch_lightning.strategies import DDPStrategy


class LocalDdp(DDPStrategy):
    """Its processes meet through a file and talk on loopback, so no port faces the network."""

    def __init__(self, folder: Path) -> None:
        # The auxiliary head has no cost in the CRF stage.
        super().__init__(find_unused_parameters=True)
        self.meeting = folder.absolute() / ".ddp"
        if "LOCAL_RANK" not in os.environ:
            self.meeting.unlink(missing_ok=True)
        for backend in "GLOO", "NCCL":
            os.environ.setdefault(f"{backend}_SOCKET_IFNAME", "lo")

    def setup_distributed(self) -> None:
        self.set_world_ranks()
        store = dist.FileStore(str(self.meeting), self.world_size)
        backend = dist.get_default_backend_for_device(self.root_device)
        dist.init_process_group(
            backend, store=store, rank=self.global_rank, world_size=self.world_size
        )
        super().setup_distributed()


def own_share(indices: range) -> range:
    """This process's part. All get equally many, or one would wait for the others for ever."""
    if not dist.is_initialized():
        return indices
    each = len(indices) // dist.get_world_size()
    return indices[dist.get_rank() :: dist.get_world_size()][:each]
