"""The network of TotalSegmentator's --fast mode alone: a lower bound on that tool's time."""

import math
import time
from collections.abc import Sequence

import torch
from dynamic_network_architectures.architectures.unet import PlainConvUNet

from hepar.cpus import available_cpus

PATCH = (112, 112, 128)
SPACING_MM = 3.0
STEP = 0.8


def patch_count(size_mm: Sequence[float]) -> int:
    sides = [max(round(mm / SPACING_MM), n) for mm, n in zip(size_mm, PATCH, strict=True)]
    return math.prod(
        math.ceil((side - n) / (n * STEP)) + 1 for side, n in zip(sides, PATCH, strict=True)
    )


def baseline_seconds(patches: int) -> float:
    """`patches` times the fastest of that many forward passes, with random weights."""
    torch.set_num_threads(available_cpus())
    network = PlainConvUNet(
        input_channels=1,
        n_stages=5,
        features_per_stage=(32, 64, 128, 256, 320),
        conv_op=torch.nn.Conv3d,
        kernel_sizes=3,
        strides=(1, 2, 2, 2, 2),
        n_conv_per_stage=2,
        num_classes=118,
        n_conv_per_stage_decoder=2,
        conv_bias=True,
        norm_op=torch.nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=torch.nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    ).eval()
    patch = torch.randn(1, 1, *PATCH)
    passes = []
    with torch.inference_mode():
        for _ in range(patches):
            started = time.perf_counter()
            network(patch)
            passes.append(time.perf_counter() - started)
    return patches * min(passes)
