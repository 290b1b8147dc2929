# Which of an archive's ops compute in FP32. The classes are those of autocast on a GPU.
from collections.abc import Collection, Iterator

import torch
from archive import Archive
from archive_ops import Op, is_view

MATMUL_OPS = {
    *("linear", "matmul", "mm", "bmm", "mv", "dot", "addmm", "baddbmm", "einsum", "convolution"),
    *("conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"),
}
NARROW_OPS = MATMUL_OPS | {"scaled_dot_product_attention", "explicit_attention", "prelu"}
NORM_OPS = {"batch_norm", "instance_norm", "layer_norm", "group_norm", "rms_norm"}
FP32_OPS = {
    *("layer_norm", "group_norm", "rms_norm", "softmax", "log_softmax", "sum", "cumsum", "norm"),
    *("linalg_vector_norm", "logsumexp", "pow", "square", "rsqrt", "reciprocal", "exp", "log"),
    *("log1p", "softplus", "upsample_linear1d", "upsample_bilinear2d", "upsample_bicubic2d"),
}


def ops_with_width(
    model: Archive, autocasts: bool, in_fp32: Collection[str]
) -> Iterator[tuple[Op, bool]]:
    """Each op that computes with activations, and whether it stays in FP32. It does if it is in
    one of the layers `in_fp32` or reads an FP32 result, up to the next matmul."""
    wide = {model.input, *model.stored} if autocasts else set()
    for op in model.ops:
        result = op.node.meta.get("val")
        first = result[0] if isinstance(result, list | tuple) and result else result
        if not (isinstance(first, torch.Tensor) and first.is_floating_point()):
            continue
        inputs = op.node.all_input_nodes[: 1 if op.name in NORM_OPS else None]
        casts = op.schema and op.named(op.node.args, op.node.kwargs).get("dtype")
        if op.is_constant:
            is_wide = autocasts
        elif op.layer in in_fp32 and not is_view(op.node):
            is_wide = True
        else:
            is_wide = op.name not in NARROW_OPS and bool(
                casts or (autocasts and op.name in FP32_OPS) or wide.intersection(inputs)
            )
        if is_wide:
            wide.add(op.node)
        if not op.is_constant and not is_view(op.node):
            yield op, is_wide
