"""A stand-in for CUDA graphs: it repeats a step's operators on the same memory, and none of its Python."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from accgap.workers import replaying

READS_THE_DEVICE = {"item", "_local_scalar_dense", "is_nonzero", "nonzero", "equal"}


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, _types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        self.calls.append((operator, args, kwargs or {}, result))
        return result

    def play(self):
        with torch.no_grad():
            for operator, args, kwargs, result in self.calls:
                for kept, new in zip(tree_leaves(result), tree_leaves(operator(*args, **kwargs)), strict=True):
                    if isinstance(kept, torch.Tensor) and kept.data_ptr() != new.data_ptr():
                        kept.copy_(new)


class OperatorRecorder:
    recordings = replays = 0

    def rehearse(self, step):
        with Tape() as tape:
            result = step()
        return result, not READS_THE_DEVICE & {call[0].overloadpacket.__name__ for call in tape.calls}

    def record(self, step):
        self.recordings += 1
        tape, output = Tape(), []

        def replay():
            self.replays += 1
            if output:
                tape.play()
            else:  # taping runs the step, so it waits for the first replay
                with tape:
                    output.append(step())
            return output[0]

        return replay


def record_operators(monkeypatch):
    recorder = OperatorRecorder()
    monkeypatch.setattr(replaying, "choose_recorder", lambda _device: recorder)
    return recorder
