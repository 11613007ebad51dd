"""A PyTorch module as a Thinc layer whose weights are ordinary Thinc parameters.

Thinc's own wrapper keeps the weights on the PyTorch side. There `use_averages` and
`[training] dropout` don't reach them, and loading them goes through `torch.load`.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy
import torch
from thinc.api import Model, Ops, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor, nn

from ...errors import RelshiftError
from ...forking import wait_before_fork

# Held while a module is built or given other weights, which no thread may see half done.
_BINDING = wait_before_fork(threading.Lock())


class TrainingDropout(nn.Module):
    """Dropout at the rate that spaCy sets from `[training] dropout`."""

    rate = 0.0

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        # Several times faster on a CPU than the Bernoulli sampler behind nn.Dropout.
        return values * torch.rand_like(values).ge_(self.rate).div_(1 - self.rate)


def wrap_module(make_module: Callable[..., nn.Module], **dims: int | None) -> Model[Any, Floats2d]:
    """Make a Thinc layer that calls a module with a tuple of arguments and returns its tensor.

    Arrays among the arguments, nested in named tuples too, arrive as tensors on the layer's
    device. The backward pass gives a tuple with the gradient of each top-level float array, and
    None for all else. Only the module's parameters are saved, not its buffers.

    make_module (Callable[..., nn.Module]): Builds the module from `dims`, given by name. Use a
        class or a `functools.partial`, so that the layer can be pickled.
    dims (int | None): Sizes that are saved with the weights. Set any that are None with
        `set_dim` before `initialize`.
    """
    attrs = {"module": _LazyModule(make_module), "dropout_rate": 0.0}
    return Model("torch", _forward, init=_init, dims=dims, attrs=attrs)


class _LazyModule:
    """A module that holds no weights of its own: its parameters are views of the layer's."""

    def __init__(self, make_module: Callable[..., nn.Module]) -> None:
        self.make_module = make_module
        self.module: nn.Module | None = None
        self.parameters: dict[str, nn.Parameter] = {}
        self.bound: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _LazyModule, (self.make_module,)

    def build(self, layer: Model) -> nn.Module:
        self.module = self.make_module(**{name: layer.get_dim(name) for name in layer.dim_names})
        self.parameters, self.bound = dict(self.module.named_parameters()), {}
        return self.module

    def bind(self, layer: Model, is_train: bool) -> nn.Module:
        with _BINDING:
            module = self.module
            if module is None:
                # The random weights are about to be replaced, so leave the generator as it was.
                with torch.random.fork_rng(devices=[]):
                    module = self.build(layer)
            for name, parameter in self.parameters.items():
                array = layer.get_param(name)
                if self.bound.get(name) is not array:
                    if array.shape != parameter.shape:
                        raise RelshiftError(
                            f"The saved weights '{name}' have the shape {array.shape}, and the "
                            f"config asks for {tuple(parameter.shape)}. Load them with their own "
                            "config."
                        )
                    parameter.data = to_tensor(layer.ops, array)
                    self.bound[name] = array
            if module.training != is_train:
                module.train(is_train)
            return module


def to_tensor(ops: Ops, array: Any) -> Tensor:
    """Put an array on the device of a layer's ops. Left to itself, Thinc picks that of the current
    ops, which a new thread or a Dask task doesn't inherit.

    Under Apple's MPS that is the CPU, where Thinc keeps its arrays. A copy on the GPU would miss
    the optimizer's updates, and PyTorch 2.4 has no `embedding_bag` there.
    """
    array = ops.xp.ascontiguousarray(ops.xp.asarray(array))
    device = "cpu" if ops.xp is numpy else f"cuda:{array.device.id}"
    return xp2torch(array, device=torch.device(device))


def _init(layer: Model, X: Any = None, Y: Any = None) -> None:
    for name, parameter in layer.attrs["module"].build(layer).named_parameters():
        weights: Any = layer.ops.asarray(parameter.detach().numpy())
        layer.set_param(name, weights)


def _forward(layer: Model, arguments: tuple[Any, ...], is_train: bool) -> tuple[Any, Callable]:
    lazy = layer.attrs["module"]
    module = lazy.bind(layer, is_train)
    inputs = [_to_torch(layer, argument) for argument in arguments]
    if not is_train:
        with torch.inference_mode():
            return torch2xp(module(*inputs).float(), ops=layer.ops), _no_backprop

    for part in module.modules():
        if isinstance(part, TrainingDropout):
            part.rate = layer.attrs["dropout_rate"]
    floats = [x.requires_grad_() for x in inputs if isinstance(x, Tensor) and x.is_floating_point()]
    trained = {name: value for name, value in lazy.parameters.items() if value.requires_grad}
    with torch.enable_grad():
        output = module(*inputs).float()

    def backprop(d_output: Floats2d) -> tuple[Any, ...]:
        # Handing the gradient to `backward` gives the same, but takes seconds to import sympy.
        with torch.enable_grad():
            total = (output * to_tensor(layer.ops, d_output)).sum()
        total.backward(inputs=[*floats, *trained.values()])
        for name, parameter in trained.items():
            if parameter.grad is not None:
                gradient: Any = torch2xp(parameter.grad.contiguous(), ops=layer.ops)
                layer.inc_grad(name, gradient)
                parameter.grad = None
        grads = [getattr(value, "grad", None) for value in inputs]
        return tuple(None if grad is None else torch2xp(grad, ops=layer.ops) for grad in grads)

    return torch2xp(output.detach(), ops=layer.ops), backprop


def _no_backprop(d_output: Floats2d) -> None:
    raise ValueError("This layer was called with is_train=False, so it kept no gradients.")


def _to_torch(layer: Model, value: Any) -> Any:
    if isinstance(value, numpy.ndarray | layer.ops.xp.ndarray):
        return to_tensor(layer.ops, value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(_to_torch(layer, item) for item in value)
    return value
