"""A pretend GPU, on which tests find a CUDA program's mistakes with only a CPU.

    with pretend_cuda() as gpu:
        deepshift.fit(sales, model="gru", device="cuda")
    assert "nn/recurrent.py" in gpu.users

A tensor that is sent to "cuda" stays in the CPU's memory, and its storage gets a mark. It then
gives "cuda:0" as its device, as do its views and whatever is computed from it. Every call of a
torch function is checked against CUDA's rules, and then runs on the CPU, so the values are real.

It knows nothing of CUDA's kernels and their rounding, autocast, cuDNN, memory, the order of work
among streams, a second GPU or another process. Random numbers come from the CPU's generator.
"""

import gc
import os
import sys
import threading
import weakref
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch._C import _functorch
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

import deepshift
from deepshift.training.device import _working_gpu

CPU, CUDA = torch.device("cpu"), torch.device("cuda:0")
SOURCE = f"{Path(deepshift.__file__).parent}{os.sep}"

# Torch functions, by name.
MOVES = {"to", "cpu", "cuda", "type_as"}
FROM_DATA = {"tensor", "as_tensor", "asarray", "new_tensor"}
INDEXING = {"__getitem__", "__setitem__"}
TO_NUMPY = {"numpy", "__array__"}
# These only describe their arguments, or put one in another's place, as `Module.to` does.
UNCHECKED = {"device", "_parse_to", "_has_compatible_shallow_copy_type", "__set__"}
# These take tensors on different devices, and leave the result where the first is.
ACROSS_DEVICES = {"copy_", "expand_as", "view_as", "reshape_as"}
# Other functions let a CPU tensor without dimensions pass as a number.
NO_CPU_SCALARS = {"cat", "stack"}
IN_PLACE_OPERATORS = {"__iand__", "__ior__", "__ixor__", "__ipow__", "__ifloordiv__", "__imod__"}
# The host waits for these, because it needs the values or because they decide the result's shape.
SYNCS = {
    *("item", "tolist", "equal", "allclose", "__bool__", "__int__", "__float__", "__index__"),
    *("nonzero", "argwhere", "masked_select", "unique", "unique_consecutive", "bincount"),
}


class CudaFault(AssertionError):
    """Something that would fail on a real GPU."""


# Where a tensor is


def tensors_in(value):
    """The tensors in any nest of lists, tuples and dictionaries."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        return tensors_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in tensors_in(part)]
    return []


def storage_of(tensor):
    """The memory behind a tensor, also behind the wrappers that `vmap` puts around it."""
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor.untyped_storage()


def is_on_gpu(tensor):
    return hasattr(storage_of(tensor), "on_pretend_gpu")


def put_on_gpu(value):
    """Mark each tensor in `value`, and with it all that share its memory."""
    for tensor in tensors_in(value):
        storage_of(tensor).on_pretend_gpu = True
    return value


def is_device(value):
    return isinstance(value, torch.device | str)


def is_gpu(device):
    return torch.device(device).type == "cuda"


def read_property(getter, tensor):
    """Read a property of a tensor on the GPU."""
    pretended = {"device": CUDA, "is_cuda": True, "is_cpu": False}
    name = getattr(getter.__self__, "__name__", None)
    return pretended[name] if name in pretended else put_on_gpu(getter(tensor))


def calling_line():
    """The innermost file and line of deepshift on the stack, or None if there is none."""
    frame = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith(SOURCE):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename.removeprefix(SOURCE), frame.f_lineno)


# CUDA's rules


class PretendGpu(TorchFunctionMode):
    """Sees each call of a torch function, checks it, and runs it on the CPU.

    Attributes:
        users: The files of deepshift that computed on the GPU, such as "nn/tft.py".
        graphs: A weak reference to each CUDA graph that was made.
        replays: How often graphs were replayed.
        faults: Each broken rule, with its place.
    """

    def __init__(self):
        super().__init__()
        self.users, self.graphs, self.replays, self.faults = set(), [], 0, []
        self.capturing = False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        if name == "__get__":
            return read_property(function, *args) if is_on_gpu(args[0]) else function(*args)
        if name in UNCHECKED:
            return function(*args, **kwargs)
        if name == "__deepcopy__":
            copy = function(*args)
            return put_on_gpu(copy) if is_on_gpu(args[0]) else copy
        if name in MOVES:
            return self.move(name, *args, **kwargs)
        if name in FROM_DATA:
            return self.from_data(name, function, args, kwargs)
        return self.compute(name, function, args, kwargs)

    def fail(self, mistake):
        """Raise the fault, and keep it too: the code under test may catch any exception."""
        place = calling_line()
        self.faults.append(f"{mistake}, at deepshift/{place[0]}:{place[1]}" if place else mistake)
        raise CudaFault(self.faults[-1])

    def refuse_under_capture(self, action):
        if self.capturing:
            self.fail(f"{action} while a graph is captured")

    def move(self, name, tensor, *args, **kwargs):
        """`tensor.to(...)` and its short forms. A change of device makes a copy."""
        to_gpu = {"cpu": False, "cuda": True}.get(name, is_on_gpu(tensor))
        dtype = tensor.dtype
        for argument in (*args, *kwargs.values()):
            if isinstance(argument, torch.Tensor):
                to_gpu, dtype = is_on_gpu(argument), argument.dtype
            elif isinstance(argument, torch.dtype):
                dtype = argument
            elif is_device(argument):
                to_gpu = is_gpu(argument)
        crosses = to_gpu != is_on_gpu(tensor)
        if crosses:
            self.refuse_under_capture("a copy between host and GPU")
        moved = tensor.to(dtype, copy=crosses or kwargs.get("copy", False))
        return put_on_gpu(moved) if to_gpu else moved

    def from_data(self, name, function, args, kwargs):
        """`torch.tensor(data)` and its like: made where the data are, and then moved."""
        device = kwargs.get("device")
        if device is None and name == "new_tensor":
            device = CUDA if is_on_gpu(args[0]) else CPU
        made = function(*args, **kwargs | {"device": CPU})
        data = args[1] if name == "new_tensor" else args[0]
        if isinstance(data, torch.Tensor) and is_on_gpu(data):
            put_on_gpu(made)
        if device is None or is_gpu(device) == is_on_gpu(made):
            return made
        with torch.no_grad():  # so that the result is a leaf
            return self.move("to", made, device).requires_grad_(made.requires_grad)

    def compute(self, name, function, args, kwargs):
        """Any other function. Its result is on the device that it is given, or its inputs'."""
        inputs = tensors_in((args, kwargs))
        on_cpu = [tensor for tensor in inputs if not is_on_gpu(tensor)]
        uses_gpu = result_on_gpu = len(on_cpu) < len(inputs)
        if uses_gpu:
            self.check(name, args, kwargs, on_cpu)
        if name in INDEXING or name in ACROSS_DEVICES:
            result_on_gpu = is_on_gpu(args[0])
        if kwargs.get("device") is not None:
            result_on_gpu, kwargs = is_gpu(kwargs["device"]), kwargs | {"device": CPU}
        if result_on_gpu and kwargs.get("generator") is not None:
            self.fail(f"{name} draws on the GPU from a CPU generator")
        result = function(*args, **kwargs)
        if result_on_gpu and tensors_in(result):
            put_on_gpu(result)
            if place := calling_line():
                self.users.add(place[0])
        return result

    def check(self, name, args, kwargs, on_cpu):
        """The rules for a call with some tensor on the GPU. `on_cpu` holds its other tensors."""
        if name in TO_NUMPY:
            self.fail("a tensor on the GPU is read as a NumPy array")
        elif name in SYNCS or (name == "where" and len(args) + len(kwargs) == 1):
            self.refuse_under_capture(f"{name} waits for the GPU")
        if name in INDEXING:
            self.check_indexing(*args)
        elif name == "copy_" and on_cpu:
            self.refuse_under_capture("a copy between host and GPU")
        elif on_cpu and name not in ACROSS_DEVICES:
            self.check_mixing(name, args, kwargs, on_cpu)

    def check_mixing(self, name, args, kwargs, on_cpu):
        """A CPU tensor may join in only as a number: without dimensions, and not written to."""
        in_place = name in IN_PLACE_OPERATORS or (name.endswith("_") and not name.endswith("__"))
        written = tensors_in(args[0] if in_place else kwargs.get("out"))
        as_numbers = name not in NO_CPU_SCALARS and all(tensor.ndim == 0 for tensor in on_cpu)
        if not (as_numbers and all(map(is_on_gpu, written))):
            self.fail(f"{name} mixes tensors on the CPU and on the GPU")

    def check_indexing(self, tensor, index, value=None):
        """The rules for `tensor[index]`, and for `tensor[index] = value`."""
        parts = index if isinstance(index, tuple) else (index,)
        arrays = [part for part in parts if isinstance(part, list) or getattr(part, "ndim", 0)]
        on_gpu = [part for part in tensors_in(parts) if is_on_gpu(part)]
        if any(part.ndim == 0 for part in on_gpu):
            self.refuse_under_capture("an index without dimensions waits for the GPU")
        if not is_on_gpu(tensor) and any(part.ndim for part in on_gpu):
            self.fail("an index on the GPU is used on a CPU tensor")
        if any(part.dtype == torch.bool for part in on_gpu):
            self.refuse_under_capture("a boolean mask waits for the GPU")
        if len(arrays) > len(on_gpu):
            self.refuse_under_capture("an index is copied from the host")
        if isinstance(value, torch.Tensor) and is_on_gpu(value) != is_on_gpu(tensor):
            if arrays and value.ndim:
                self.fail("an indexed assignment mixes tensors on the CPU and on the GPU")
            self.refuse_under_capture("a copy between host and GPU")


# CUDA graphs


class Graph(TorchDispatchMode):
    """Stands in for `torch.cuda.CUDAGraph`.

    As on a GPU, a capture changes no tensor, and a replay repeats the recorded operations on the
    same memory without running the Python that called them.
    """

    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert not gc.isenabled(), "a collection could free another graph"
        assert operation is not torch.ops.aten._local_scalar_dense.default, "a sync with the host"
        if operation._schema.is_mutable:
            self.overwritten += [(each.data, each.clone()) for each in tensors_in((args, kwargs))]
        result = operation(*args, **kwargs)
        # Aliases keep their shapes, even if a later operation transposes a tensor in place.
        recorded = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs, result))
        self.operations.append((operation, *recorded))
        return result

    @contextmanager
    def capture(self):
        """Record the operations inside, and then undo what they wrote."""
        with self:
            yield
        with torch._C.DisableTorchFunction():
            for tensor, value in reversed(self.overwritten):
                if 0 not in tensor.stride():  # an expanded tensor can only have been read
                    tensor.copy_(value)

    def replay(self):
        with torch.no_grad(), torch._C.DisableTorchFunction():
            for operation, args, kwargs, result in self.operations:
                if operation.is_view or torch.Tag.inplace_view in operation.tags:
                    continue
                fresh = tensors_in(operation(*args, **kwargs))
                for recorded, new in zip(tensors_in(result), fresh, strict=True):
                    if recorded.data_ptr() != new.data_ptr():
                        recorded.data.copy_(new)


def do_nothing(*args, **kwargs):
    pass


def stand_in_for_graphs(patch):
    """Let CUDA streams and graphs work on the CPU, until the `pytest.MonkeyPatch` is undone.

    Returns a list that gets a weak reference to each graph as it is made.
    """
    made, stream = [], SimpleNamespace(wait_stream=do_nothing, synchronize=do_nothing)

    def new_graph():
        made.append(weakref.ref(graph := Graph()))
        return graph

    patch.setattr(torch.cuda, "CUDAGraph", new_graph)
    patch.setattr(torch.cuda, "graph", lambda graph, **options: graph.capture())
    patch.setattr(torch.cuda, "Stream", lambda device=None: stream)
    patch.setattr(torch.cuda, "current_stream", lambda device=None: stream)
    patch.setattr(torch.cuda, "stream", nullcontext)
    # This library's LSTM returns less without gradients, so it could not be replayed.
    patch.setattr(torch.backends.mkldnn, "enabled", False)
    patch.setattr(gc, "collect", do_nothing)  # it is slow, and hides what is not freed at once
    return made


# Putting the pretend GPU in place


def stand_in_for_driver(patch):
    """Answer what torch, Lightning and deepshift ask about the machine's GPUs."""
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": "Pretend GPU",
        "get_device_capability": (7, 0),  # too old for Lightning's advice on tensor cores
        "is_current_stream_capturing": False,
        "get_rng_state_all": [],
    }
    for name, answer in answers.items():
        patch.setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    for name in ("set_device", "set_rng_state_all", "empty_cache", "synchronize"):
        patch.setattr(torch.cuda, name, do_nothing)
    patch.setattr(torch.backends.cudnn, "is_acceptable", lambda tensor: False)  # a CUDA build's
    generator = torch.default_generator  # which the pretend device's tensors really draw from
    patch.setattr(torch.cuda, "manual_seed", generator.manual_seed)
    patch.setattr(torch.cuda, "get_rng_state", lambda device="cuda": generator.get_state())
    patch.setattr(torch.cuda, "set_rng_state", lambda own, device="cuda": generator.set_state(own))


def watch_graphs(patch, gpu):
    """Apply the stricter rules during each capture, and count the replays."""
    replay = Graph.replay

    @contextmanager
    def strict_capture(graph, **options):
        with mock.patch.object(gpu, "capturing", True), graph.capture():
            yield

    def counted_replay(graph):
        gpu.replays += 1
        replay(graph)

    gpu.graphs = stand_in_for_graphs(patch)
    patch.setattr(torch.cuda, "graph", strict_capture)
    patch.setattr(torch.cuda, "synchronize", lambda *_: gpu.refuse_under_capture("a synchronize"))
    patch.setattr(Graph, "replay", counted_replay)


def watch_threads(patch, gpu):
    """A mode holds only in the thread that entered it, so each new thread enters it too."""
    run = threading.Thread.run

    def watched_run(thread):
        with gpu:
            run(thread)

    patch.setattr(threading.Thread, "run", watched_run)


def watch_backward_passes(patch, gpu):
    """Check each `torch.autograd.Function`'s backward pass, which autograd calls outside the mode.

    Autograd's own gradients have no mark. They are taken to be where the saved tensors are.
    """
    apply = BackwardCFunction.apply

    def watched_apply(context, *gradients):
        if any(map(is_on_gpu, tensors_in(context.saved_tensors))):
            put_on_gpu(gradients)
        with gpu:
            return apply(context, *gradients)

    patch.setattr(BackwardCFunction, "apply", watched_apply)


@contextmanager
def pretend_cuda():
    """Give the machine one GPU for the length of the block, and yield its `PretendGpu`.

    A broken rule raises `CudaFault` at once, and again at the end if something caught it.
    """
    gpu = PretendGpu()
    # Lightning sets environment variables when it takes a GPU.
    with pytest.MonkeyPatch.context() as patch, mock.patch.dict(os.environ):
        stand_in_for_driver(patch)
        watch_graphs(patch, gpu)
        watch_threads(patch, gpu)
        watch_backward_passes(patch, gpu)
        _working_gpu.cache_clear()
        try:
            with gpu:
                yield gpu
        finally:
            _working_gpu.cache_clear()
            if gpu.faults:
                raise CudaFault("\n".join(dict.fromkeys(gpu.faults)))
